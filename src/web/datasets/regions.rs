//! Drawing regions on a stimulus. Each is a row of a plain form, which the script fills in from the mouse.

use std::sync::Arc;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use itertools::{Itertools, izip};
use maud::{Html, html};
use serde_json::json;
use uuid::Uuid;

use super::under;
use crate::dataset::{Dataset, Rect, Region, Scene, natural_order};
use crate::error::{Code, Error, Result, quoted};
use crate::figure::Image;
use crate::json::{self, Object};
use crate::service::{Service, Upload, blocking, extent, gaze_of, in_url, some_positions};
use crate::store::{DatasetVersion, Role};
use crate::web::frame::options;
use crate::web::schema::{self, Count};
use crate::web::{Fields, Form, Page, Path, Visitor, assets, parts, see};

const SHAPES: [(&str, &str); 3] = [("rectangle", "Rectangle"), ("ellipse", "Ellipse"), ("polygon", "Polygon")];
const SCOPES: [(&str, &str); 2] = [("this", "This stimulus"), ("all", "Every stimulus")];
const FIELDS: [&str; 4] = ["name", "shape", "coordinates", "scope"];

/// A region's [`FIELDS`].
type Row<'a> = [&'a str; 4];

struct Editor {
    stored: DatasetVersion,
    data: Arc<Dataset>,
    stimuli: Vec<String>,
    stimulus: String,
    scene: Scene,
}

impl Editor {
    async fn open(service: &Service, visitor: &Visitor, id: Uuid, fields: &Fields) -> Result<Self> {
        let (stored, data) = service.open_dataset(&visitor.user, id, None).await?;
        visitor.require(stored.project, Role::Editor)?;
        let (recordings, scene) = gaze_of(&data).ok_or_else(|| Error::unsuitable("Only gaze data has regions."))?;
        let stimuli = recordings.iter().map(|recording| &recording.stimulus).unique().cloned();
        let stimuli = stimuli.sorted_by(|a, b| natural_order(a, b)).collect_vec();
        let stimulus = match fields.all("stimulus").next() {
            Some(asked) => stimuli.iter().find(|own| *own == asked),
            None => stimuli.iter().find(|own| scene.pictures.contains_key(*own)).or(stimuli.first()),
        };
        let stimulus = stimulus.ok_or_else(|| Error::new(Code::NotFound, "The dataset has no such stimulus."))?.clone();
        Ok(Self { stored, scene: scene.clone(), data, stimuli, stimulus })
    }

    fn saved_fields(&self) -> Fields {
        let mut fields = Fields::default();
        for region in self.scene.regions.iter().filter(|region| region.lies_on(&self.stimulus)) {
            let pairs = region.polygon.iter().flatten().map(|[x, y]| format!("{x}, {y}")).join("; ");
            let (shape, coordinates) = match (region.rectangle, region.ellipse) {
                (Some(sides), _) => ("rectangle", sides.iter().join(", ")),
                (_, Some(sides)) => ("ellipse", sides.iter().join(", ")),
                _ => ("polygon", pairs),
            };
            let row: Row = [&region.name, shape, &coordinates, if region.stimulus.is_some() { "this" } else { "all" }];
            FIELDS.iter().zip(row).for_each(|(name, text)| fields.add(name, text));
        }
        fields
    }

    fn region(&self, [name, shape, coordinates, scope]: Row) -> Result<Region> {
        let mistake = |why: &str| Error::new(Code::InvalidParameter, format!("The region {}: {why}", quoted(name)));
        if name.trim().is_empty() {
            return Err(Error::new(Code::InvalidParameter, "Give every region a name."));
        }
        let numbers = schema::numbers(coordinates, Count::List).map_err(|why| mistake(&why))?;
        let numbers = numbers.as_array().map_or(&[][..], Vec::as_slice);
        let place = match (shape, numbers.len()) {
            ("polygon", count @ 6..) if count.is_multiple_of(2) => json!(numbers.chunks(2).collect_vec()),
            ("polygon", _) => return Err(mistake("a polygon needs an x and a y for each of three or more corners.")),
            (_, 4) => json!(numbers),
            _ => return Err(mistake("write four numbers: left, top, width and height.")),
        };
        let stimulus = (scope != "all").then_some(&self.stimulus);
        json::from_value("regions", json!({"name": name.trim(), "stimulus": stimulus, shape: place}))
    }

    /// All of the dataset's regions, with this stimulus's as the form has them. Their order decides their letters.
    fn regions(&self, fields: &Fields) -> Result<Vec<Region>> {
        let mut entered = rows(fields).map(|row| self.region(row)).collect::<Result<Vec<_>>>()?.into_iter();
        let replaced = |old: &Region| if old.lies_on(&self.stimulus) { entered.next() } else { Some(old.clone()) };
        let mut regions = self.scene.regions.iter().filter_map(replaced).collect_vec();
        regions.extend(entered);
        Ok(regions)
    }

    /// The stimulus, where people looked, and the regions as saved.
    fn canvas(&self) -> Result<Html> {
        let (Self { scene, stimulus, .. }, recordings) = (self, gaze_of(&self.data).map_or(&[][..], |gaze| gaze.0));
        let viewed = recordings.iter().filter(|recording| recording.stimulus == *stimulus).collect_vec();
        let (positions, picture) = (some_positions(self.data.table(), &viewed), scene.pictures.get(stimulus));
        let own_size = picture.map(|picture| Rect::sized(picture.width.into(), picture.height.into()));
        let place = scene.places.get(stimulus).copied().or(own_size.filter(|size| scene.screen.rect() == Some(*size)));
        let image = picture.filter(|_| place.is_some()).map(|picture| Image::from_file(&picture.bytes)).transpose()?;
        let Rect { left, top, width, height } = place.unwrap_or_else(|| extent(scene, &positions));
        let outlines = scene.regions.iter().filter(|region| region.lies_on(stimulus)).flat_map(Region::shape);
        Ok(html! {
            @if picture.is_some() && place.is_none() {
                p.notice {
                    "This stimulus has an image, but its place on the screen is not known. "
                    a href={ "datasets/" (self.stored.id) "/reading" } { "Say where it stood" } " to draw on it."
                }
            }
            svg #canvas viewBox={ (left) " " (top) " " (width) " " (height) } role="img"
                aria-label="The stimulus, its fixations and its regions" {
                rect.screen x=(left) y=(top) width=(width) height=(height) {}
                @if let Some(image) = image {
                    image href=(image.data_uri) x=(left) y=(top) width=(width) height=(height)
                        preserveAspectRatio="none" {}
                }
                path.gaze d=(positions.iter().map(|[x, y]| format!("M{} {}h0", *x as f32, *y as f32)).join("")) {}
                g #shapes {
                    @for shape in outlines {
                        polygon.region points=(shape.outline().as_flattened().iter().join(" ")) {}
                    }
                }
            }
        })
    }

    fn page(&self, form: Form) -> Result<Page> {
        let (id, link) = (self.stored.id, format!("datasets/{}/regions", self.stored.id));
        let stimuli = self.stimuli.iter().map(|name| (name, name)).collect_vec();
        let entered = html! { @for own in rows(form.fields).chain([Row::default()]) { (row(own)) } };
        let body = html! {
            script type="module" src=(assets::link("regions.js")) {}
            section.card.stack {
                div.titled {
                    div #tools .row role="group" aria-label="Shape to draw" hidden {
                        @for (shape, title) in SHAPES { button type="button" value=(shape) { (title) } }
                    }
                    @if stimuli.len() > 1 {
                        form.row action=(link) {
                            select name="stimulus" aria-label="Stimulus" { (options(&self.stimulus, &stimuli)) }
                            button { "Show" }
                        }
                    }
                }
                (self.canvas()?)
                p #hint .help role="status" {}
            }
            form #regions .card.stack method="post" action=(link) {
                (form.summary())
                input type="hidden" name="stimulus" value=(self.stimulus);
                input type="hidden" name="version" value=(self.stored.version);
                (parts::table("Regions", &["Name", "Shape", "Coordinates", "Lies on", "Action"], entered))
                p.help {
                    "Coordinates are left, top, width and height, or a polygon's corners as x, y; x, y. Clear a row's \
                     name and coordinates to remove it."
                }
                div.row {
                    button.primary { "Save the regions" } a.button href={ "datasets/" (id) } { "Back to the dataset" }
                }
            }
        };
        let lead = "They are kept with the dataset, and are the letters of the encoding “drawn”.";
        Ok(under(&self.stored, Page::new("Draw regions", body).lead(lead).refused(form.error)))
    }
}

fn rows(fields: &Fields) -> impl Iterator<Item = Row<'_>> {
    let [names, shapes, coordinates, scopes] = FIELDS.map(|name| fields.all(name));
    let rows = izip!(names, shapes, coordinates, scopes).map(Row::from);
    rows.filter(|[name, _, coordinates, _]| !name.trim().is_empty() || !coordinates.trim().is_empty())
}

fn row([name, shape, coordinates, scope]: Row) -> Html {
    html! {
        tr {
            td { input name="name" value=(name) aria-label="Name"; }
            td { select name="shape" aria-label="Shape" { (options(shape, &SHAPES)) } }
            td { input name="coordinates" value=(coordinates) aria-label="Coordinates"; }
            td { select name="scope" aria-label="Lies on" { (options(scope, &SCOPES)) } }
            td { button type="button" hidden { "Remove" } }
        }
    }
}

pub async fn show(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    query: Fields,
) -> Result<Page> {
    let editor = Editor::open(&service, &visitor, id, &query).await?;
    blocking(move || editor.page(Form::new(&editor.saved_fields(), None))).await
}

pub async fn save(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    fields: Fields,
) -> Result<Response> {
    let editor = Editor::open(&service, &visitor, id, &fields).await?;
    let saved = async {
        if fields.number("version")? != Some(editor.stored.version) {
            let detail =
                "The dataset has changed since this page was opened. Save again to replace its regions with these.";
            return Err(Error::new(Code::Conflict, detail));
        }
        let options = Object::from_iter([("regions".into(), json!(editor.regions(&fields)?))]);
        service.add_version(&visitor.user, id, Upload { options, ..Default::default() }, false, None).await
    };
    match saved.await.map_err(Form::mendable) {
        Ok(_) => Ok(see(format!("datasets/{id}/regions?stimulus={}", in_url(&editor.stimulus)))),
        Err(error) => Ok(blocking(move || editor.page(Form::new(&fields, Some(&error?)))).await?.into_response()),
    }
}
