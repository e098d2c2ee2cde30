//! Measuring text, and making it fit.

use std::sync::LazyLock;

use itertools::Itertools;
use ttf_parser::Face;

/// No label has room for more, so no more is measured.
const MOST_CHARACTERS: usize = 1000;

static FACES: LazyLock<[Face<'static>; 2]> =
    LazyLock::new(|| files().map(|file| Face::parse(file, 0).expect("the built-in font is sound")));

/// Regular and bold.
pub fn files() -> [&'static [u8]; 2] {
    [dejavu::sans::regular(), dejavu::sans::bold()]
}

#[derive(Debug, Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub bold: bool,
}

pub const TITLE: Font = Font { size: 14.0, bold: true };
pub const LABEL: Font = Font { size: 12.0, bold: false };
pub const TICK: Font = Font { size: 11.0, bold: false };
pub const SMALL: Font = Font { size: 10.0, bold: false };

impl Font {
    pub fn line_height(self) -> f64 {
        (self.size * 1.25).ceil()
    }

    fn face(self) -> &'static Face<'static> {
        &FACES[usize::from(self.bold)]
    }

    /// What stands for `text` in print: a character that the font lacks is spelt as its code point, since a row
    /// of empty boxes would make different names look alike.
    pub fn printable(self, text: &str) -> String {
        let mut printed = String::new();
        for character in text.chars() {
            match self.face().glyph_index(character) {
                Some(_) => printed.push(character),
                None => printed.push_str(&format!("[{:X}]", u32::from(character))),
            }
        }
        printed
    }

    pub fn width(self, text: &str) -> f64 {
        let face = self.face();
        let advance = |character| face.glyph_hor_advance(face.glyph_index(character)?).map(f64::from);
        self.printable(text).chars().filter_map(advance).sum::<f64>() * self.size / f64::from(face.units_per_em())
    }

    pub fn widest(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
        texts.into_iter().map(|text| self.width(text.as_ref())).fold(0.0, f64::max)
    }

    /// One line no wider than `room`. It loses its middle, as names tend to differ at their ends.
    pub fn fit(self, text: &str, room: f64) -> String {
        let line = one_line(text);
        if self.width(&line) <= room {
            return line;
        }
        let half = (room - self.width("…")) / 2.0;
        let head: String = self.leading(line.chars(), half).collect();
        let tail = self.leading(line.chars().rev(), half).collect_vec();
        head.chars().chain(['…']).chain(tail.into_iter().rev()).collect()
    }

    fn leading(self, characters: impl Iterator<Item = char>, mut room: f64) -> impl Iterator<Item = char> {
        characters.take_while(move |character| {
            room -= self.width(character.encode_utf8(&mut [0; 4]));
            room >= 0.0
        })
    }

    /// Lines no wider than `room`, broken at spaces and line breaks. The last takes whatever is left, cut to fit.
    pub fn wrap(self, text: &str, room: f64, most_lines: usize) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for paragraph in text.lines() {
            for (index, word) in one_line(paragraph).split_whitespace().enumerate() {
                let full = lines.len() >= most_lines;
                match lines.last_mut() {
                    Some(line) if full || (index > 0 && self.width(&format!("{line} {word}")) <= room) => {
                        line.extend([" ", word]);
                    }
                    _ => lines.push(word.into()),
                }
            }
        }
        lines.iter().map(|line| self.fit(line, room)).collect()
    }
}

/// Without what XML cannot hold, or what would turn the text around it backwards.
pub fn one_line(text: &str) -> String {
    let unseen = |character: char| {
        character.is_control()
            || character.is_whitespace()
            || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
    };
    let line = text.split(unseen).filter(|word| !word.is_empty()).join(" ");
    let excess = line.chars().count().saturating_sub(MOST_CHARACTERS);
    let dropped = MOST_CHARACTERS / 2..MOST_CHARACTERS / 2 + excess;
    line.chars().enumerate().filter(|(index, _)| !dropped.contains(index)).map(|(_, character)| character).collect()
}
