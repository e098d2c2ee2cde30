use itertools::Itertools;
use scanlab::analysis;

use super::{Page, root};
use crate::common::files_under;

/// As GitHub makes them from headings.
fn anchors(page: &Page) -> Vec<String> {
    let headings = page.prose.lines().filter(|line| line.starts_with('#'));
    let words = headings.map(|line| line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-"));
    words.map(|words| words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")).collect()
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    target.exists() && (anchor.is_empty() || anchors(&Page::read(&target)).iter().any(|own| own == anchor))
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let pages = Page::all();
    let links = pages.iter().flat_map(|page| page.links().into_iter().map(move |link| (page, link)));
    let broken = links.filter(|(page, link)| !resolves(page, link)).map(|(page, link)| (page.name(), link));
    assert_eq!(broken.collect_vec(), []);
}

#[test]
fn the_readme_leads_to_every_page_and_each_picture_is_shown() {
    let (readme, pages) = (Page::read(&root().join("README.md")), Page::all());
    let listed = readme.links().into_iter().map(|link| link.split('#').next().unwrap().to_owned()).collect_vec();
    let wanted =
        pages[1..].iter().map(Page::name).chain(analysis::ALL.iter().map(|own| format!("docs/{}.md", own.name)));
    assert_eq!(wanted.filter(|name| !listed.contains(name)).collect_vec(), [""; 0]);

    let shown = pages.iter().flat_map(|page| page.links().into_iter().map(|link| page.path.with_file_name(link)));
    let shown = shown.collect_vec();
    for picture in files_under(&root().join("docs"), "png") {
        assert!(shown.contains(&picture), "no page shows {}", picture.display());
    }
}
