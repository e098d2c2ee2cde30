//! Reads an artwork's size from a catalogue's text, such as `support: 600 x 400 mm`.

/// Parts that are larger than the work, and are used only when nothing else is measured.
const SURROUNDS: [&str; 6] = ["frame", "mount", "mat", "base", "case", "crate"];
const UNITS: [&str; 11] = ["mm", "cm", "m", "inches", "inch", "in", "ft", "\"", "″", "”", "'"];

/// The height and the width, in one unit. Catalogues give the height first unless they say otherwise.
pub fn height_and_width(text: &str) -> Option<(f64, f64)> {
    let mut surround = None;
    for part in text.split(['\n', '\r', ';']) {
        let part = part.to_lowercase();
        let Some(size) = named_sides(&part).or_else(|| first_pair(&part)) else { continue };
        let name = part.trim_start().split(|letter: char| !letter.is_alphabetic()).next().unwrap_or("");
        if !SURROUNDS.contains(&name.trim_end_matches('d')) {
            return Some(size);
        }
        surround = surround.or(Some(size));
    }
    named_sides(&text.to_lowercase()).or(surround)
}

/// `h 60 cm × w 40 cm`, `W. 40, H. 60`, `width: 40 height: 60`.
fn named_sides(text: &str) -> Option<(f64, f64)> {
    // Most texts are spared the searches.
    text.find('w')?;
    let side = |names: [&str; 2]| {
        let (start, name) = names.into_iter().flat_map(|name| text.match_indices(name)).find(|&(start, name)| {
            let after = text[start + name.len()..].trim_start_matches(['.', ':', '=', ' ']);
            !text[..start].ends_with(char::is_alphabetic) && after.starts_with(|next: char| next.is_ascii_digit())
        })?;
        length(text[start + name.len()..].trim_start_matches(['.', ':', '=', ' ']))
    };
    Some(in_one_unit(side(["height", "h"])?, side(["width", "w"])?))
}

/// The first two lengths joined by a cross.
fn first_pair(text: &str) -> Option<(f64, f64)> {
    let mut rest = text;
    loop {
        let first = length(&rest[rest.find(|next: char| next.is_ascii_digit())?..])?;
        rest = first.rest;
        let (first_is, after) = side_letter(rest);
        let joined = after.strip_prefix(['x', '×', '*']).or_else(|| after.strip_prefix("by "));
        if let Some(second) = joined.and_then(|after| length(after.trim_start())) {
            let (first, second) = in_one_unit(first, second);
            return Some(if first_is == Some('w') || text.contains("w x h") {
                (second, first)
            } else {
                (first, second)
            });
        }
    }
}

/// The `w` of `40 w x 60 h` or `40 (w) x 60 (h)`.
fn side_letter(text: &str) -> (Option<char>, &str) {
    let after = text.trim_start_matches([' ', '(']);
    match after.chars().next() {
        Some(letter @ ('h' | 'w')) => (Some(letter), after[1..].trim_start_matches([' ', ')', '.'])),
        _ => (None, text.trim_start()),
    }
}

#[derive(Clone, Copy)]
struct Length<'a> {
    value: f64,
    millimetres_per_unit: Option<f64>,
    rest: &'a str,
}

fn in_one_unit(first: Length, second: Length) -> (f64, f64) {
    match (first.millimetres_per_unit, second.millimetres_per_unit) {
        (Some(a), Some(b)) if a != b => (first.value * a, second.value * b),
        _ => (first.value, second.value),
    }
}

/// `600`, `60.5 cm`, `60,5`, `23 5/8 in.`, `23½"` or `6' 2"`, at the start of the text.
fn length(text: &str) -> Option<Length<'_>> {
    let (mut value, mut rest) = number(text)?;
    if let Some((denominator, after)) = rest.strip_prefix('/').and_then(number) {
        (value, rest) = (value / denominator, after);
    } else if let Some((part, after)) = fraction(rest.trim_start_matches([' ', '-', '\u{a0}'])) {
        (value, rest) = (value + part, after);
    }
    let spaced = rest.trim_start();
    let unit = UNITS.into_iter().filter(|unit| unit.bytes().next() == spaced.bytes().next()).find(|unit| {
        spaced
            .strip_prefix(unit)
            .is_some_and(|after| !after.starts_with(|next: char| next.is_alphabetic() && next != 'x'))
    });
    let Some(unit) = unit else { return Some(Length { value, millimetres_per_unit: None, rest }) };
    rest = spaced[unit.len()..].trim_start_matches('.');
    let millimetres = match unit {
        "mm" => 1.0,
        "cm" => 10.0,
        "m" => 1000.0,
        "ft" | "'" => {
            value *= 12.0;
            // Only so much is looked at, so that a long row of feet cannot recurse deeply.
            let after = rest.trim_start();
            let near = &after[..after.floor_char_boundary(20)];
            if let Some(inches) = length(near) {
                (value, rest) = (value + inches.value, &after[near.len() - inches.rest.len()..]);
            }
            25.4
        }
        _ => 25.4,
    };
    Some(Length { value, millimetres_per_unit: Some(millimetres), rest })
}

fn fraction(text: &str) -> Option<(f64, &str)> {
    const GLYPHS: [char; 7] = ['⅛', '¼', '⅜', '½', '⅝', '¾', '⅞'];
    let first = text.chars().next()?;
    if let Some(eighths) = GLYPHS.iter().position(|&glyph| glyph == first) {
        return Some(((eighths + 1) as f64 / 8.0, &text[first.len_utf8()..]));
    }
    let (numerator, rest) = number(text)?;
    let (denominator, rest) = number(rest.strip_prefix(['/', '⁄'])?)?;
    Some((numerator / denominator, rest))
}

/// A comma before exactly three digits groups thousands; any other is a decimal comma.
fn number(text: &str) -> Option<(f64, &str)> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits(text);
    let value: f64 = text[..whole].parse().ok()?;
    let rest = &text[whole..];
    let Some(after) = rest.strip_prefix(['.', ',']).filter(|after| digits(after) > 0) else {
        return Some((value, rest));
    };
    let (decimals, after) = after.split_at(digits(after));
    let thousands = rest.starts_with(',') && decimals.len() == 3;
    let joined = format!("{}{}{decimals}", &text[..whole], if thousands { "" } else { "." });
    Some((joined.parse().ok()?, after))
}
