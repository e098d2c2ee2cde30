//! The flags that say how a server reaches others.

use std::path::PathBuf;

use clap::Args;
use url::Url;

use crate::portal::{AllowedHost, Network, Policy, Route, Vault};
use crate::service::portals::Outside;

#[derive(Args)]
#[command(next_help_heading = "Portals and webhooks")]
pub struct Outgoing {
    /// Hosts to reach although they are not public. They may use plain HTTP
    #[arg(long, env = "SCANLAB_ALLOW_HOSTS", value_name = "HOST:PORT,…", value_delimiter = ',')]
    allow_hosts: Vec<String>,
    /// The proxy for outgoing requests, as http://[USER:PASSWORD@]HOST:PORT
    #[arg(long, env = "SCANLAB_PROXY", hide_env_values = true, value_name = "URL")]
    proxy: Option<String>,
    /// Hosts to reach without the proxy. A name covers its subdomains
    #[arg(long, env = "SCANLAB_NO_PROXY", value_name = "HOST,…")]
    no_proxy: Option<String>,
    /// A resolver of DOIs and handles to ask in place of doi.org
    #[arg(long, env = "SCANLAB_DOI_RESOLVER", value_name = "URL")]
    doi_resolver: Option<Url>,
    /// Holds the key that portal keys are encrypted under, unless SCANLAB_SECRET_KEY does. Made on first use
    #[arg(long, env = "SCANLAB_SECRET_KEY_FILE", value_name = "FILE", default_value = "scanlab.key")]
    secret_key_file: PathBuf,
}

impl Outgoing {
    pub fn settle(&self) -> anyhow::Result<Outside> {
        // An empty variable is how a Compose file says "none".
        let is_set = |text: &&String| !text.trim().is_empty();
        let host =
            |text: &String| text.parse::<AllowedHost>().map_err(|cure| anyhow::anyhow!("--allow-hosts {text}: {cure}"));
        let proxy = |text: &String| {
            let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            url.ok_or_else(|| anyhow::anyhow!("--proxy: write an address such as http://proxy.example.edu:3128"))
        };
        let route = Route {
            policy: Policy { allowed: self.allow_hosts.iter().filter(is_set).map(host).collect::<Result<_, _>>()? },
            proxy: self.proxy.as_ref().filter(is_set).map(proxy).transpose()?,
            no_proxy: self.no_proxy.clone(),
            doi_resolver: self.doi_resolver.clone(),
        };
        let vault = match std::env::var("SCANLAB_SECRET_KEY").ok().as_ref().filter(is_set) {
            Some(key) => Vault::given(key)?,
            None => Vault::File(self.secret_key_file.clone()),
        };
        Ok(Outside { network: Network::new(route), vault, ..Outside::default() })
    }
}
