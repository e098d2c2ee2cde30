//! A drawn figure as its reader meets it: the pixels of its PNG, and where a real text engine puts its SVG's words.

use std::sync::LazyLock;

use image::RgbImage;
use itertools::Itertools;
use resvg::usvg::{FontdbResolver, Group, Node, Options, Resolvers, Tree, fontdb};
use scanlab::figure::Figure;

static FONTS: LazyLock<FontdbResolver> = LazyLock::new(|| {
    FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        fonts.load_font_data(dejavu::sans::regular().into());
        fonts.load_font_data(dejavu::sans::bold().into());
        fonts
    })
});

type Point = [f32; 2];

pub struct Word {
    pub text: String,
    corners: [Point; 4],
}

pub struct Page {
    pub svg: String,
    pub size: Point,
    pub words: Vec<Word>,
}

impl Page {
    pub fn of(figure: &Figure) -> Self {
        let svg = figure.svg().unwrap();
        let resolvers = Resolvers { font: &*FONTS, ..Default::default() };
        let tree = Tree::from_str(&svg, &Options::default(), &resolvers).unwrap();
        Self { svg, size: [tree.size().width(), tree.size().height()], words: words(tree.root()) }
    }

    /// The middle of each place where `text` is written.
    pub fn all(&self, text: &str) -> Vec<Point> {
        let own = self.words.iter().filter(|word| word.text == text);
        own.map(|word| [0, 1].map(|axis| (word.corners[0][axis] + word.corners[2][axis]) / 2.0)).collect()
    }

    #[track_caller]
    pub fn find(&self, text: &str) -> Point {
        *self.all(text).first().unwrap_or_else(|| panic!("{text:?} is not in {:?}", self.text()))
    }

    pub fn text(&self) -> String {
        self.words.iter().map(|word| &word.text).join(" ")
    }

    #[track_caller]
    pub fn assert_legible(&self, name: &str) {
        for word in &self.words {
            let inside = |corner: &Point| (0..2).all(|axis| (0.0..=self.size[axis]).contains(&corner[axis]));
            assert!(word.corners.iter().all(inside), "{name}: {:?} runs off the page", word.text);
        }
        for [a, b] in self.words.iter().array_combinations() {
            assert!(separated(a, b) || separated(b, a), "{name}: {:?} covers {:?}", a.text, b.text);
        }
    }
}

pub fn pixels(figure: &Figure, width: Option<u32>) -> RgbImage {
    image::load_from_memory(&figure.png(width).unwrap()).unwrap().into_rgb8()
}

fn words(group: &Group) -> Vec<Word> {
    let of_node = |node: &Node| match node {
        Node::Group(inner) => words(inner),
        Node::Text(text) => {
            // The line's box holds some air above and below its letters.
            let (line, air) = (text.bounding_box(), 1.0);
            let (left, right, top, bottom) = (line.left(), line.right(), line.top() + air, line.bottom() - air);
            let to = text.abs_transform();
            let corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
                .map(|[x, y]| [to.sx * x + to.kx * y + to.tx, to.ky * x + to.sy * y + to.ty]);
            vec![Word { text: text.chunks().iter().map(|chunk| chunk.text()).collect(), corners }]
        }
        _ => Vec::new(),
    };
    group.children().iter().flat_map(of_node).collect()
}

/// Whether all of `other` lies beyond one side of `word`.
fn separated(word: &Word, other: &Word) -> bool {
    word.corners.iter().circular_tuple_windows().any(|([x0, y0], [x1, y1])| {
        other.corners.iter().all(|[x, y]| (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) <= 0.0)
    })
}
