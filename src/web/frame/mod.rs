//! What every page shares: the visitor, the guards, the layout, forms and small parts.

mod fields;
mod form;
pub mod guard;
mod page;
pub mod parts;
mod site;
mod visitor;
pub mod words;

pub use fields::Fields;
pub use form::{Form, Labelled, options};
pub use page::{Page, see};
pub use site::{Settings, Site};
pub use visitor::Visitor;
