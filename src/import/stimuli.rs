//! Matches uploaded pictures and the options' places and regions to the stimuli in the data.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;

use super::{Audit, File, Options, picture};
use crate::dataset::{Recording, Scene};
use crate::error::{Error, Result, quoted, suggest};

pub fn scene(recordings: &[Recording], pictures: &[File], options: &Options, audit: &mut Audit) -> Result<Scene> {
    let stimuli: BTreeSet<&str> = recordings.iter().map(|recording| recording.stimulus.as_str()).collect();
    let named = |name: &str| -> Vec<&str> {
        match stimuli.get(name) {
            Some(exact) => vec![*exact],
            // With one unnamed stimulus and one picture there is nothing to confuse.
            None if stimuli.len() == 1 && stimuli.contains("") && pictures.len() == 1 => vec![""],
            None => stimuli.iter().copied().filter(|stimulus| bare_name(stimulus) == bare_name(name)).collect(),
        }
    };
    let must_exist = |option: &str, name: &str| match named(name) {
        found if found.is_empty() => {
            let advice = suggest(name, stimuli.iter().copied());
            Err(Error::parameter(option, format!("the data has no stimulus {}. {advice}", quoted(name))))
        }
        found => Ok(found),
    };

    let mut scene = Scene { screen: options.screen, ..Scene::default() };
    let mut oldest_first: Vec<&File> = pictures.iter().collect();
    oldest_first.sort_by_key(|file| file.version);
    for file in oldest_first {
        let shown = named(&file.name);
        if shown.is_empty() {
            audit.note(format!("The image {} has the name of no stimulus, and is not used.", file.name));
        }
        for stimulus in shown {
            if scene.pictures.insert(stimulus.into(), picture::read(file)?).is_some() {
                audit.note(format!("Stimulus {} has several images; {} is used.", quoted(stimulus), file.name));
            }
        }
    }
    if !scene.pictures.is_empty() {
        audit.note(format!("{} of {} stimuli have an image.", scene.pictures.len(), stimuli.len()));
    }
    if let Some(place) = options.stimuli.get("*") {
        scene.places.extend(stimuli.iter().map(|stimulus| (stimulus.to_string(), (*place).into())));
    }
    for (name, place) in options.stimuli.iter().filter(|(name, _)| *name != "*") {
        scene
            .places
            .extend(must_exist("stimuli", name)?.into_iter().map(|stimulus| (stimulus.into(), (*place).into())));
    }
    for mut region in options.regions.iter().cloned() {
        if let Some(name) = &region.stimulus {
            region.stimulus = Some(must_exist("regions", name)?[0].into());
        }
        scene.regions.push(region);
    }
    Ok(scene)
}

/// A name without its folders, its image extension or its case. macOS stores accents apart from their letters.
pub fn bare_name(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or(name).nfc().collect::<String>().to_lowercase();
    match name.rsplit_once('.') {
        Some((stem, extension)) if image::ImageFormat::from_extension(extension).is_some() => stem.into(),
        _ => name,
    }
}
