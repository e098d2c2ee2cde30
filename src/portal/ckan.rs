//! CKAN, through its action API.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use url::Url;

use super::checksum::Checksum;
use super::deposit::{Held, Holding, Shelf};
use super::failure::optional;
use super::network::Call;
use super::record::{check_listing, file_name};
use super::session::{asking, items, list, required, text, under};
use super::{Address, Attempt, Description, Licence, Offered, Parcel, Record, Session, Source};

fn action(site: &Url, name: &str) -> Url {
    under(site, &["api", "3", "action", name])
}

async fn package(session: &Session<'_>, site: &Url, id: &str) -> Attempt<Value> {
    Ok(session.get(asking(action(site, "package_show"), &[("id", id)])).await?["result"].take())
}

fn page(site: &Url, package: &Value) -> Url {
    under(site, &["dataset", package["name"].as_str().unwrap_or_default()])
}

/// CKAN's `hash` holds whatever a client wrote, so it is not used. None for a resource with no address.
fn file(resource: &Value) -> Option<Offered> {
    let url = Url::parse(resource["url"].as_str()?.trim()).ok()?;
    let (title, stored) = (text(&resource["name"]), file_name(&url));
    // CKAN puts stored names in lower case, so the title is better if it is the file's name too.
    let ending = |name: &String| name.rsplit_once('.').map(|(_, ending)| ending.to_lowercase());
    let name = match (title, stored) {
        (Some(title), Some(stored)) if ending(&stored).is_some() && ending(&stored) != ending(&title) => stored,
        (title, stored) => title.or(stored)?,
    };
    if resource["url_type"] != "upload" {
        // An address that downloads a table often has no ending, and then the stated format stands in.
        let format = text(&resource["format"]).filter(|_| ending(&name).is_none());
        return Some(Offered::linked(
            format.map_or(name.clone(), |format| format!("{name}.{}", format.to_lowercase())),
            url,
        ));
    }
    let stamp =
        text(&resource["last_modified"]).map(|time| format!("{} {time}", text(&resource["id"]).unwrap_or_default()));
    Some(Offered { stamp, ..Offered::hosted(name, url, &resource["size"], None) })
}

pub(super) async fn record(session: &Session<'_>, address: &Address) -> Attempt<Record> {
    let found = package(session, &address.site, &address.id).await?;
    let resources = list(&found["resources"], "a list of resources")?;
    check_listing(0, resources.len())?;
    let is_named = |resource: &&Value| address.file.as_ref().is_none_or(|only| resource["id"] == **only);
    // A dataset's name can be edited, and its id cannot.
    let lasting = Address { id: text(&found["id"]).unwrap_or(address.id.clone()), ..address.clone() };
    let source = Source {
        doi: text(&found["doi"]),
        version: text(&found["version"]).or(text(&found["metadata_modified"])),
        licence: text(&found["license_title"]).or(text(&found["license_id"])),
        ..Source::new(&lasting, page(&address.site, &found), text(&found["title"]).or(text(&found["name"])))
    };
    let author = text(&found["author"]).or(text(&found["organization"]["title"]));
    let source = source.cited(None, author.as_slice(), text(&found["metadata_created"]));
    Ok(Record { source, files: resources.iter().filter(is_named).filter_map(file).collect() })
}

pub(super) struct Deposits<'a> {
    pub session: &'a Session<'a>,
    pub site: &'a Url,
}

impl Deposits<'_> {
    /// CKAN keeps a deleted dataset, and its name, until an administrator purges it.
    async fn living(&self, id: &str) -> Attempt<Option<Value>> {
        Ok(optional(package(self.session, self.site, id).await)?.filter(|found| found["state"] != "deleted"))
    }
}

impl Shelf for Deposits<'_> {
    fn find<'a>(&'a self, mark: &'a str) -> BoxFuture<'a, Attempt<Option<String>>> {
        Box::pin(async move { Ok(self.living(mark).await?.and_then(|found| text(&found["id"]))) })
    }

    fn create<'a>(&'a self, description: &'a Description) -> BoxFuture<'a, Attempt<String>> {
        Box::pin(async move {
            // The description is Markdown, in which a label could otherwise become a link or an image.
            let escaped = |c: char| if "\\`*_[]".contains(c) { format!("\\{c}") } else { c.into() };
            let notes: String = description.text.replace('<', "&lt;").chars().map(escaped).collect();
            let mut package = json!({
                "name": description.mark,
                "title": description.title,
                "notes": notes,
                "author": description.authors.join("; "),
                "author_email": description.contact_email.as_deref().unwrap_or_default(),
                "owner_org": description.collection,
                "private": true,
            });
            if let Some(licence) = description.licence {
                package["license_id"] = if licence == Licence::Attribution { "cc-by" } else { "cc-zero" }.into();
            }
            let answer = self.session.json(Call::post(action(self.site, "package_create")).json(&package)).await?;
            required(&answer["result"]["id"], "the new dataset's id")
        })
    }

    fn holding<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Attempt<Option<Holding>>> {
        let held = |resource: &Value| {
            let checksum = resource["hash"].as_str().and_then(Checksum::parse);
            Some(Held { name: text(&resource["name"])?, id: text(&resource["id"])?, checksum })
        };
        Box::pin(async move {
            Ok(self.living(id).await?.map(|found| Holding {
                url: page(self.site, &found).into(),
                doi: text(&found["doi"]),
                published: found["private"] == false,
                files: items(&found["resources"]).filter_map(held).collect(),
            }))
        })
    }

    fn put<'a>(&'a self, id: &'a str, parcel: &'a Parcel, over: Option<&'a Held>) -> BoxFuture<'a, Attempt<()>> {
        Box::pin(async move {
            let (name, target) = match over {
                Some(held) => ("resource_patch", ("id", held.id.clone())),
                None => ("resource_create", ("package_id", id.into())),
            };
            let hash = Checksum::md5_of(&parcel.bytes).to_string();
            let fields = vec![target, ("name", parcel.name.clone()), ("hash", hash)];
            let call = Call::post(action(self.site, name)).form(fields, "upload", &parcel.name, parcel.bytes.clone());
            self.session.json(call).await.map(drop)
        })
    }

    fn publish<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Attempt<()>> {
        let call = Call::post(action(self.site, "package_patch")).json(&json!({"id": id, "private": false}));
        Box::pin(async move { self.session.json(call).await.map(drop) })
    }
}
