//! The manual's links lead somewhere, and the README leads to every page.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::pages::{ROOT, pages};

fn parse(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES)
}

/// The destinations of a page's links and images, apart from those that lead to another site.
fn relative_links(markdown: &str) -> Vec<String> {
    let destinations = parse(markdown).filter_map(|event| match event {
        Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => None,
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    });
    destinations.filter(|link| !link.contains("://") && !link.starts_with("mailto:")).collect()
}

/// The anchors that GitHub gives a page's headings: lower case, without punctuation, and numbered if they repeat.
fn anchors(markdown: &str) -> BTreeSet<String> {
    let (mut anchors, mut text) = (BTreeSet::new(), String::new());
    for event in parse(markdown) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            Event::End(TagEnd::Heading(_)) => {
                let mut base = text.to_lowercase().replace(' ', "-");
                base.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
                let (mut anchor, mut repeats) = (base.clone(), 0);
                while !anchors.insert(anchor) {
                    repeats += 1;
                    anchor = format!("{base}-{repeats}");
                }
            }
            _ => {}
        }
    }
    anchors
}

/// The file that a link on a page leads to, or what is wrong with the link.
fn follow(page: &Path, link: &str) -> Result<PathBuf, &'static str> {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = if path.is_empty() { page.to_owned() } else { page.with_file_name(path) };
    let file = file.canonicalize().map_err(|_| "no such file")?;
    if anchor.is_empty() || fs::read_to_string(&file).is_ok_and(|text| anchors(&text).contains(anchor)) {
        Ok(file)
    } else {
        Err("no such heading")
    }
}

/// A line for each broken link below a folder, and for each page in its `docs` that its README does not link to.
fn faults(root: &Path) -> Vec<String> {
    let root = root.canonicalize().unwrap();
    let name = |page: &Path| page.strip_prefix(&root).unwrap().display().to_string();
    let (mut faults, mut unlisted) = (Vec::new(), pages(&root.join("docs")));
    for page in pages(&root) {
        for link in relative_links(&fs::read_to_string(&page).unwrap()) {
            match follow(&page, &link) {
                Ok(file) if page == root.join("README.md") => unlisted.retain(|other| *other != file),
                Ok(_) => {}
                Err(fault) => faults.push(format!("{}: {link}: {fault}", name(&page))),
            }
        }
    }
    faults.extend(unlisted.iter().map(|page| format!("{}: README.md does not link to it", name(page))));
    faults
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let faults = faults(Path::new(ROOT));
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn each_fault_is_named_with_its_page() {
    const README: &str = "\
[Good](docs/a.md#the---wait-flag-in-134), [repeated](docs/a.md#status-1) and [elsewhere](https://example.org/#x).

| [Renamed](docs/a.md#old) | ![Missing](gone.png) |
|---|---|

`[In code](gone.md)`

```
[In a block](gone.md)
```
";
    const PAGE: &str = "\
# The `--wait` flag, in 1.34
## Status
## Status
[Up](../README.md), [beside](b.md), [here](#status) and [only a comment](#comment).
```sh
# Comment
```
";
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("docs")).unwrap();
    for (name, text) in [("README.md", README), ("docs/a.md", PAGE), ("docs/b.md", "")] {
        fs::write(root.path().join(name), text).unwrap();
    }
    let expected = [
        "README.md: docs/a.md#old: no such heading",
        "README.md: gone.png: no such file",
        "docs/a.md: #comment: no such heading",
        "docs/b.md: README.md does not link to it",
    ];
    assert_eq!(faults(root.path()), expected);
}
