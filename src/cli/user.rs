//! `scanlab user`. Tokens alone go to standard output, so that a script can capture them.

use clap::{Args, Subcommand};

use super::Database;
use crate::service::Settings;

#[derive(Args)]
pub struct Users {
    #[command(flatten)]
    database: Database,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add a user with a project of their own, and print their token
    Add {
        name: String,
        /// Make them an administrator
        #[arg(long)]
        admin: bool,
    },
    /// List the users
    List,
    /// Revoke all of a user's tokens, and print a new one
    Token { name: String },
    /// Print a link with which a user can sign in once, and choose a password
    Link {
        name: String,
        /// The server's address
        #[arg(long, env = "SCANLAB_PUBLIC_URL", value_name = "URL", default_value = "http://127.0.0.1:8080")]
        public_url: String,
    },
}

impl Users {
    pub async fn run(self) -> anyhow::Result<()> {
        let service = self.database.open(1, Settings::default()).await?;
        match self.action {
            Action::Add { name, admin } => println!("{}", service.add_user(&name, admin).await?),
            Action::Token { name } => println!("{}", service.reset_token(&name).await?),
            Action::Link { name, public_url } => {
                println!("{}{}", public_url.trim_end_matches('/'), service.link_for(&name).await?);
            }
            Action::List => {
                for user in service.store().users().await? {
                    println!("{}\t{}", user.name, if user.is_admin { "administrator" } else { "member" });
                }
            }
        }
        service.store().close().await;
        Ok(())
    }
}
