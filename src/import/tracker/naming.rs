//! A participant's name from the name of their file.

use itertools::Itertools;

/// What trackers add to a recording's name, longest first.
const ENDINGS: [&str; 15] = [
    "fixation-data",
    "gaze_positions",
    "combined-data",
    "data export",
    "data_export",
    "fixations",
    "all_gaze",
    "all-data",
    "eye_data",
    "samples",
    "events",
    "physio",
    "gaze",
    "raw",
    "fix",
];

/// The file's name without its folders, its extension and what the tracker added. A name such as `fixations.csv`
/// says nothing, so its folder's stands in.
pub fn from_file(path: &str) -> String {
    let (folder, stem) = folder_and_stem(path);
    let separators = [' ', '_', '-', '.'];
    let without = |ending: &str| {
        let (rest, end) = stem.split_at_checked(stem.len().checked_sub(ending.len())?)?;
        (end.eq_ignore_ascii_case(ending) && (rest.is_empty() || rest.ends_with(separators))).then_some(rest)
    };
    let own = if surface(path).is_some() { "" } else { ENDINGS.into_iter().find_map(without).unwrap_or(stem) };
    let names = [own.trim_end_matches(separators), folder.last().copied().unwrap_or_default(), stem];
    names.into_iter().find(|name| !name.is_empty()).unwrap_or("unnamed").into()
}

/// Names for files that are read together. Files of one name in several folders are told apart by a part of the path
/// such as `P07`, or failing that by the folders.
pub fn from_files(paths: &[&str]) -> Vec<String> {
    let folder = |path: &str| folder_and_stem(path).0.join("/");
    let homes = paths.iter().map(|path| (from_file(path), folder(path))).unique().counts_by(|(name, _)| name);
    let name = |path: &&str| match from_file(path) {
        name if homes[&name] == 1 => name,
        name => match path.rsplit(['/', '.']).find(|part| is_participant_code(part)) {
            Some(code) => code.into(),
            None => format!("{}/{name}", folder(path)),
        },
    };
    paths.iter().map(name).collect()
}

/// Pupil Player names a surface in the file's name alone.
pub fn surface(path: &str) -> Option<&str> {
    let stem = folder_and_stem(path).1;
    stem.strip_prefix("fixations_on_surface_").or(stem.strip_prefix("gaze_positions_on_surface_"))
}

/// The folders, less Pupil Player's `000/exports/000/surfaces`.
fn folder_and_stem(path: &str) -> (Vec<&str>, &str) {
    let mut folders = path.split('/').collect_vec();
    let file = folders.pop().unwrap_or_default();
    folders.truncate(folders.iter().position(|folder| *folder == "exports").unwrap_or(folders.len()));
    if path.contains("/exports/") && folders.len() > 1 {
        folders.pop_if(|take| *take == "000");
    }
    (folders, file.rsplit_once('.').map_or(file, |(stem, _)| stem))
}

fn is_participant_code(part: &str) -> bool {
    let word = part.trim_end_matches(|c: char| c.is_ascii_digit());
    let known = ["p", "pp", "vp", "sub", "subj", "subject", "participant", "user"];
    word.len() < part.len() && known.contains(&word.trim_end_matches([' ', '_', '-']).to_lowercase().as_str())
}
