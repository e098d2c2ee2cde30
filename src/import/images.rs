//! Photographs, labelled by their folders or by a manifest.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::columns::{Mapping, PARTICIPANT, Role, unused_name};
use super::photograph::{self, Eyes, FACE_SIDE, LONGEST_SIDE};
use super::sheet::{self, Sheet};
use super::{Audit, File, FileAudit, Options, picture, table};
use crate::dataset::{Column, Images, Table};
use crate::error::{Code, Error, Result, quoted};

const MAX_PIXELS_DECODED: u64 = 30_000_000_000;
const MAX_PIXELS_KEPT: u64 = 2 << 30;

const ROLES: [Role; 7] = [
    Role {
        name: "file",
        aliases: &[
            "filename",
            "filepath",
            "path",
            "image",
            "imagefile",
            "imagename",
            "imagepath",
            "photo",
            "picture",
            "img",
        ],
    },
    Role { name: "label", aliases: &["class", "category", "expression", "emotion"] },
    Role { name: "person", aliases: PARTICIPANT.aliases },
    Role { name: "left_eye_x", aliases: &["eyeleftx", "lefteyecenterx", "lefteyecentrex", "leftpupilx", "eye1x"] },
    Role { name: "left_eye_y", aliases: &["eyelefty", "lefteyecentery", "lefteyecentrey", "leftpupily", "eye1y"] },
    Role { name: "right_eye_x", aliases: &["eyerightx", "righteyecenterx", "righteyecentrex", "rightpupilx", "eye2x"] },
    Role { name: "right_eye_y", aliases: &["eyerighty", "righteyecentery", "righteyecentrey", "rightpupily", "eye2y"] },
];

/// The photographs to read, with a row of the table for each.
struct Listing<'a> {
    table: Table,
    entries: Vec<(&'a File, Option<Eyes>)>,
    audit: FileAudit,
}

/// Whether one of the files is a table that lists the pictures.
pub fn has_manifest(pictures: &[File], others: &[File], options: &Options) -> bool {
    !pictures.is_empty()
        && others
            .iter()
            .any(|file| file.name.to_lowercase().contains("manifest") || matches!(manifest(file, options), Ok(Some(_))))
}

pub fn read(others: &[File], pictures: &[File], options: &Options, audit: &mut Audit) -> Result<Images> {
    if pictures.is_empty() {
        let cure = "Upload PNG, JPEG or PGM files, in a zip with a folder for each class or a manifest.csv.";
        return Err(Error::new(Code::InvalidFile, format!("The upload holds no image. {cure}")));
    }
    let mut manifests = Vec::new();
    for file in others {
        match manifest(file, options)? {
            Some(sheet) => manifests.push((file.version, sheet)),
            None => audit
                .note(format!("{} is neither a PNG, JPEG or PGM image nor a manifest, and was not read.", file.name)),
        }
    }
    let pictures = table::newest(pictures, audit);
    let newest_manifests = manifests.into_iter().max_set_by_key(|(version, _)| *version);
    let mut listing = match newest_manifests.as_slice() {
        [] => by_folder(&pictures),
        [(_, sheet)] => by_manifest(sheet, &pictures, options, audit)?,
        [(_, first), (_, second), ..] => {
            return Err(Error::file(
                &second.name,
                format!("{} lists the images too. Join them into one manifest.", first.name),
            ));
        }
    };
    table::compose_accents(&mut listing.table.columns[1..]);
    check_sizes(&listing.entries)?;
    let decoded: Vec<_> =
        listing.entries.par_iter().map(|(file, eyes)| photograph::decode(&file.bytes, *eyes)).collect();
    let (mut rows, mut photographs, mut fault) = (Vec::new(), Vec::new(), None);
    for (row, (decoded, (file, _))) in decoded.into_iter().zip(&listing.entries).enumerate() {
        match decoded {
            Ok(photograph) => {
                rows.push(row);
                photographs.push(photograph);
            }
            Err(error) => {
                let error =
                    Error::file(&file.name, format!("the image cannot be read ({error}). Save it as PNG or JPEG."));
                listing.audit.left_out.add("unreadable_image", 1);
                audit.note(error.detail.clone());
                fault.get_or_insert(error);
            }
        }
    }
    if let Some(error) = fault.filter(|_| photographs.is_empty()) {
        return Err(error);
    }
    audit
        .note(format!("Images are turned upright, made grey and scaled down to at most {LONGEST_SIDE} pixels a side."));
    audit.files.push(listing.audit);
    Ok(Images { table: listing.table.select(&rows), photographs })
}

fn manifest(file: &File, options: &Options) -> Result<Option<Sheet>> {
    let name = file.name.to_lowercase();
    let named_so = base_name(&name).contains("manifest");
    if !named_so && ![".csv", ".tsv", ".xlsx"].iter().any(|ending| name.ends_with(ending)) {
        return Ok(None);
    }
    for sheet in sheet::read(file, options)? {
        match Mapping::new(&sheet, &ROLES, options)?.require("file") {
            Ok(_) => return Ok(Some(sheet)),
            Err(error) if named_so && !name.ends_with(".xlsx") => return Err(error),
            Err(_) => {}
        }
    }
    Ok(None)
}

fn by_folder<'a>(pictures: &[&'a File]) -> Listing<'a> {
    let names = Column::texts("file", pictures.iter().map(|file| &file.name));
    Listing {
        table: Table { columns: vec![names, folder_labels(pictures.iter().copied())] },
        entries: pictures.iter().map(|&file| (file, None)).collect(),
        audit: FileAudit {
            name: "images".into(),
            format: "images in folders".into(),
            rows_read: pictures.len(),
            ..FileAudit::default()
        },
    }
}

fn folder_labels<'a>(pictures: impl Iterator<Item = &'a File>) -> Column {
    Column::texts("label", pictures.map(|file| file.name.rsplit('/').nth(1).unwrap_or("")))
}

fn by_manifest<'a>(sheet: &Sheet, pictures: &[&'a File], options: &Options, notes: &mut Audit) -> Result<Listing<'a>> {
    let mapping = Mapping::new(sheet, &ROLES, options)?;
    let file_column = mapping.require("file")?;
    let mut audit =
        FileAudit { format: format!("images with a manifest ({})", sheet.audit.format), ..sheet.audit.clone() };
    let finder = Finder::new(pictures, &sheet.name);
    let (mut rows, mut found, mut listed_on) = (Vec::new(), Vec::new(), HashMap::new());
    for (row, name) in sheet.columns[file_column].iter().enumerate() {
        let at_fault = |detail: String| sheet.error_at(row, file_column, format!("{} {detail}", quoted(name)));
        match *finder.find(name) {
            [] => {
                audit.left_out.add("image_not_found", 1);
                notes.note(at_fault("is not among the images, and is left out.".into()).detail);
            }
            [picture] => {
                if let Some(line) = listed_on.insert(picture, sheet.line(row)) {
                    return Err(at_fault(format!("is on line {line} too. List each image once.")));
                }
                rows.push(row);
                found.push(pictures[picture]);
            }
            [first, second, ..] => {
                return Err(at_fault(format!(
                    "could be {} or {}. Give its folder too.",
                    pictures[first].name, pictures[second].name
                )));
            }
        }
    }
    if found.is_empty() {
        return Err(Error::file(
            &sheet.name,
            format!("it names none of the uploaded images, such as {}. Correct its column of files.", pictures[0].name),
        ));
    }
    audit.rows_read += pictures.len() - found.len();
    audit.left_out.add("image_not_in_manifest", pictures.len() - found.len());

    let labels = mapping.texts("label")?.map(|labels| labels.select(&rows));
    let mut columns = vec![
        Column::texts("file", found.iter().map(|file| &file.name)),
        labels.unwrap_or_else(|| folder_labels(found.iter().copied())),
    ];
    for (column, cells) in sheet.columns.iter().enumerate() {
        let role = mapping.role_of(column);
        let name = role.map_or_else(|| unused_name(&cells.name, &columns), String::from);
        audit.column(&cells.name, &name, None);
        match role {
            Some("file" | "label") => {}
            Some("person") if mapping.get("person") == Some(column) => {
                columns.extend(mapping.texts("person")?.map(|all| all.select(&rows)))
            }
            Some("person") => {}
            _ => columns.push(Column { name, ..table::column(sheet, column)?.0.select(&rows) }),
        }
    }
    let eyes = eyes(sheet, &mapping)?;
    let entries = rows
        .iter()
        .zip(found)
        .map(|(&row, file)| Ok((file, checked_eyes(sheet, &mapping, row, eyes.get(row).copied(), file)?)));
    Ok(Listing { entries: entries.collect::<Result<_>>()?, table: Table { columns }, audit })
}

/// Each row's eyes, or nothing if the manifest has no columns for them.
fn eyes(sheet: &Sheet, mapping: &Mapping) -> Result<Vec<Eyes>> {
    let roles = &ROLES[3..];
    if roles.iter().all(|role| mapping.get(role.name).is_none()) {
        return Ok(Vec::new());
    }
    let at: Vec<Vec<f64>> = roles.iter().map(|role| sheet.numbers(mapping.require(role.name)?)).try_collect()?;
    Ok((0..sheet.rows()).map(|row| [[at[0][row], at[1][row]], [at[2][row], at[3][row]]]).collect())
}

fn checked_eyes(sheet: &Sheet, mapping: &Mapping, row: usize, eyes: Option<Eyes>, file: &File) -> Result<Option<Eyes>> {
    let Some(eyes) = eyes.filter(|eyes| eyes.as_flattened().iter().all(|at| at.is_finite())) else { return Ok(None) };
    let Ok(size) = picture::read(file) else { return Ok(None) };
    let inside =
        |[x, y]: [f64; 2]| (0.0..=f64::from(size.width)).contains(&x) && (0.0..=f64::from(size.height)).contains(&y);
    if !eyes.into_iter().all(inside) || (eyes[0][0] - eyes[1][0]).hypot(eyes[0][1] - eyes[1][1]) < 2.0 {
        let detail = format!(
            "the eyes must be two different places in the image's {} x {} pixels. Give them in pixels from its top left.",
            size.width, size.height
        );
        return Err(sheet.error_at(row, mapping.require("left_eye_x")?, detail));
    }
    Ok(Some(eyes))
}

/// Refuses by the sizes in the files' headers, before any is unpacked.
fn check_sizes(entries: &[(&File, Option<Eyes>)]) -> Result<()> {
    let (mut decoded, mut kept) = (0, 0);
    for (file, eyes) in entries {
        let (width, height) = match picture::read(file) {
            Ok(picture) => (u64::from(picture.width), u64::from(picture.height)),
            Err(error) if error.code == Code::TooLarge => return Err(error),
            Err(_) => continue,
        };
        let longest = width.max(height).max(1);
        decoded += width * height;
        kept += width * height * longest.min(LONGEST_SIDE.into()).pow(2) / longest.pow(2)
            + eyes.map_or(0, |_| u64::from(FACE_SIDE).pow(2));
    }
    if decoded > MAX_PIXELS_DECODED || kept > MAX_PIXELS_KEPT {
        let limits =
            format!("{MAX_PIXELS_DECODED} pixels in all, and {MAX_PIXELS_KEPT} once scaled to {LONGEST_SIDE} a side");
        return Err(Error::new(
            Code::TooLarge,
            format!("The images are past the limit of {limits}. Upload fewer or smaller ones."),
        ));
    }
    Ok(())
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Finds the pictures that a manifest's cell may mean, however its system writes paths.
struct Finder {
    by_path: HashMap<String, Vec<usize>>,
    /// By every ending of the path, in lower case, with and without the extension.
    by_ending: HashMap<String, Vec<usize>>,
    folder: String,
}

impl Finder {
    fn new(pictures: &[&File], manifest: &str) -> Self {
        let paths = pictures.iter().map(|file| Self::plain(&file.name)).collect_vec();
        let mut by_ending: HashMap<String, Vec<usize>> = HashMap::new();
        for (picture, path) in paths.iter().enumerate() {
            let path = path.to_lowercase();
            for ending in Self::endings(&path) {
                let stem = ending.rsplit_once('.').map(|(stem, _)| stem);
                stem.into_iter().chain([ending]).for_each(|key| by_ending.entry(key.into()).or_default().push(picture));
            }
        }
        let folder = Self::plain(&manifest[..manifest.len() - base_name(manifest).len()]);
        Self { by_path: paths.into_iter().zip(0..).into_group_map(), by_ending, folder }
    }

    /// macOS stores an accent apart from its letter, and Windows writes backslashes.
    fn plain(path: &str) -> String {
        path.replace('\\', "/").trim_start_matches("./").nfc().collect()
    }

    /// The path less none, one, two… of its leading folders.
    fn endings(path: &str) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(path), |path| Some(path.split_once('/')?.1))
    }

    fn find(&self, name: &str) -> &[usize] {
        let path = Self::plain(name);
        let lower = path.to_lowercase();
        // Only a path from the root of another computer may lose folders: `sad/1.png` is not `happy/1.png`.
        let is_absolute = lower.starts_with('/') || lower.contains(":/");
        let loosely = || {
            Self::endings(&lower)
                .take(if is_absolute { usize::MAX } else { 1 })
                .find_map(|ending| self.by_ending.get(ending))
        };
        self.by_path.get(&format!("{}{path}", self.folder)).or_else(loosely).map_or(&[], Vec::as_slice)
    }
}
