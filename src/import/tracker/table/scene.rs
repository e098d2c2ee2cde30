//! What a table says of the participant, the screen and the stimuli's places, and the positions' way onto them.

use itertools::Itertools;

use super::View;
use crate::dataset::{Rect, Screen, simplified};
use crate::import::sheet::any_number;
use crate::import::tracker::layout::Surface;
use crate::import::tracker::reading::Reading;

pub fn describe(view: &View, sources: &[usize], reading: &mut Reading) {
    let preamble = view.sheet.preamble.iter().map(|cells| cells.join(" ")).collect_vec();
    let stated = |key: &str| {
        let (_, value) =
            preamble.iter().filter_map(|line| line.split_once(':')).find(|(name, _)| simplified(name) == key)?;
        Some(value.trim()).filter(|value| !value.is_empty())
    };
    for trial in reading.trials.iter_mut().filter(|trial| trial.participant.is_empty()) {
        trial.participant = stated("subject").or(stated("participant")).unwrap_or_default().into();
    }
    if reading.trials.iter().map(|trial| &trial.name).all_equal() {
        let unnamed = reading.trials.iter_mut().filter(|trial| trial.stimulus.is_empty());
        unnamed.for_each(|trial| trial.stimulus = stated("stimulus").unwrap_or_default().into());
    }
    reading.audit.rate_hz = stated("samplerate").and_then(any_number);

    let value = |role: &str, row: usize| view.cell(role)(row).and_then(any_number);
    let in_columns = sources.first().and_then(|&row| {
        let apart = || Some([value("screen_width", row)?, value("screen_height", row)?]);
        view.cell("screen_size")(row).and_then(pair).or_else(apart)
    });
    let size = in_columns.or_else(|| stated("screenresolution").or(stated("calibrationarea")).and_then(pair));
    let size_mm = stated("stimulusdimensionmm").and_then(pair);
    reading.screen = Screen {
        width_px: size.map(|size| size[0]),
        height_px: size.map(|size| size[1]),
        width_cm: size_mm.map(|size| size[0] / 10.0),
        height_cm: size_mm.map(|size| size[1] / 10.0),
        distance_cm: stated("headdistancemm").and_then(any_number).filter(|mm| *mm > 0.0).map(|mm| mm / 10.0),
    };

    let (surface, coordinates) = (view.layout.surface, view.options.coordinates.unwrap_or(view.layout.coordinates));
    for trial in reading.trials.iter().filter(|trial| !trial.rows.is_empty() && !coordinates.fractions) {
        let at = |role| value(role, sources[trial.rows.start]);
        let corner = if surface == Surface::Media { Some((0.0, 0.0)) } else { at("media_left").zip(at("media_top")) };
        if let (Some((left, top)), Some(width @ 1.0..), Some(height @ 1.0..)) =
            (corner, at("media_width"), at("media_height"))
        {
            // A web page is as long as it was for the one who saw most of it.
            let place = reading.places.entry(trial.stimulus.clone()).or_insert(Rect { left, top, width, height });
            (place.width, place.height) = (place.width.max(width), place.height.max(height));
        }
    }
    if surface == Surface::Mapped || coordinates.fractions {
        reading.screen = Screen::default();
    }
    let converted = coordinates.convert(&mut reading.x, &mut reading.y, view.options.screen.or(reading.screen));
    reading.screen = converted.screen;
    reading.notes.extend(converted.note);
    for role in ["x", "y"] {
        if let Some(column) = view.mapping.get(role) {
            reading.audit.column(&view.sheet.columns[column].name, role, Some(&coordinates.to_string()));
        }
    }
    reading.rank = u8::from(surface == Surface::Mapped || view.mapping.get("stimulus").is_some());
    let has_mapped = view.sheet.names().any(|name| simplified(name).starts_with("mappedfixationx"));
    reading.notes.extend(match surface {
        Surface::SceneCamera => Some("Positions are in the scene camera's image. They move with the head, and are on no stimulus.".into()),
        Surface::Media if !reading.places.is_empty() => Some("Positions count from the top left of the stimulus, not of the screen.".into()),
        Surface::Screen if has_mapped => Some(
            "Positions are in the scene camera's image. For those mapped onto a snapshot, name its \"Mapped fixation X\" \
             and Y as `x` and `y` in `options.columns`."
                .into(),
        ),
        _ => None,
    });
}

/// Two sizes, as in `1280 x 1024`.
fn pair(text: &str) -> Option<[f64; 2]> {
    text.split([' ', 'x', '\t']).filter_map(any_number).filter(|size| *size > 0.0).collect_array()
}
