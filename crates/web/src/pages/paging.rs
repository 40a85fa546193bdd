//! The part of a list that a page's address asks for.

use std::collections::BTreeMap;
use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Serialize;

use super::search::{Search, Searchable};

/// How many rows of a table are on a page, and how many of anything larger.
pub const ROWS: usize = 50;
pub const CARDS: usize = 20;
/// The parameter with the page of the main list. That of any other list begins with it.
pub const PAGE: &str = "page";

/// No value is refused: a page that does not exist is the nearest that does.
#[derive(Default)]
pub struct Query {
    search: Search,
    /// The key of an item whose page is wanted.
    show: Option<String>,
    pages: BTreeMap<String, usize>,
}

#[derive(Serialize)]
pub struct Paged<T> {
    pub items: Vec<T>,
    /// What was searched for.
    search: String,
    /// How many items there are, and how many of them match.
    total: usize,
    matching: usize,
    /// The place of the first item among those that match, from 1.
    first: usize,
    /// The names and addresses of the pages around this one.
    links: Vec<(&'static str, Option<String>)>,
}

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::parse(parts.uri.query().unwrap_or_default()))
    }
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let mut query = Self::default();
        for (name, value) in form_urlencoded::parse(text.as_bytes()) {
            match &*name {
                "q" => query.search = Search::new(&value),
                "show" => query.show = Some(value.into()),
                _ if name.starts_with(PAGE) => query.pages.extend(value.parse().ok().map(|page| (name.into(), page))),
                _ => {}
            }
        }
        query
    }

    pub fn finds(&self, item: &impl Searchable) -> bool {
        self.search.finds(item)
    }

    /// One page of the items that match.
    pub fn list<T: Searchable>(&self, parameter: &str, size: usize, items: impl IntoIterator<Item = T>) -> Paged<T> {
        let mut items = Vec::from_iter(items);
        let total = items.len();
        items.retain(|item| self.finds(item));
        let shown = self.show.as_ref().and_then(|key| items.iter().position(|it| it.key().as_ref() == Some(key)));
        let page = self.pages.get(parameter).copied().or(shown.map(|index| index / size + 1));
        Paged { total, ..self.cut(parameter, size, page, items) }
    }

    /// One page of a list inside an item, which the search has found as a whole.
    pub fn within<T>(&self, parameter: &str, size: usize, items: impl IntoIterator<Item = T>) -> Paged<T> {
        let paged = self.cut(parameter, size, self.pages.get(parameter).copied(), Vec::from_iter(items));
        Paged { search: String::new(), ..paged }
    }

    fn cut<T>(&self, parameter: &str, size: usize, page: Option<usize>, items: Vec<T>) -> Paged<T> {
        let (matching, last) = (items.len(), items.len().div_ceil(size).max(1));
        let page = page.unwrap_or(1).clamp(1, last);
        let link = |(name, to)| (name, (to != page && (1..=last).contains(&to)).then(|| self.address(parameter, to)));
        let around = [("First", 1), ("Previous", page - 1), ("Next", page + 1), ("Last", last)];
        Paged {
            items: items.into_iter().skip((page - 1) * size).take(size).collect(),
            search: self.search.text.clone(),
            total: matching,
            matching,
            first: (page - 1) * size + 1,
            links: if last > 1 { around.map(link).into() } else { vec![] },
        }
    }

    /// The search and the other lists stay as they are.
    fn address(&self, parameter: &str, page: usize) -> String {
        let mut address = form_urlencoded::Serializer::for_suffix(String::from("?"), 1);
        address.extend_pairs(Some(("q", &self.search.text)).filter(|(_, text)| !text.is_empty()));
        address.extend_pairs(self.show.iter().map(|key| ("show", key)));
        let others = self.pages.iter().filter(|(name, _)| *name != parameter);
        address.extend_pairs(others.map(|(name, page)| (name, page.to_string())));
        address.append_pair(parameter, &page.to_string()).finish()
    }
}

impl<T> Paged<T> {
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Paged<U> {
        let Self { items, search, total, matching, first, links } = self;
        Paged { items: items.into_iter().map(change).collect(), search, total, matching, first, links }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Searchable for String {
        fn terms(&self) -> Vec<&str> {
            vec![self]
        }

        fn key(&self) -> Option<String> {
            Some(self.clone())
        }
    }

    fn list(query: &str) -> Paged<String> {
        Query::parse(query).list(PAGE, 2, ["a1", "a2", "b&1", "b&2", "b&3"].map(String::from))
    }

    #[test]
    fn any_address_gives_the_nearest_page_that_exists() {
        for (query, expected) in [
            ("", "a1 a2"),
            ("page=2", "b&1 b&2"),
            ("page=0", "a1 a2"),
            ("page=-1&%ff", "a1 a2"),
            ("page=18446744073709551615", "b&3"),
            ("q=B%26&page=2", "b&3"),
            ("q=2+b", "b&2"),
            ("q=c&page=3", ""),
            ("show=b%263", "b&3"),
            ("show=b%263&page=1", "a1 a2"),
            ("show=gone", "a1 a2"),
        ] {
            assert_eq!(list(query).items.join(" "), expected, "{query}");
        }
    }

    #[test]
    fn a_link_keeps_the_search_and_the_pages_of_other_lists() {
        let next = Some("?q=b%26&page-other=7&page=2".to_owned());
        let links = [("First", None), ("Previous", None), ("Next", next.clone()), ("Last", next)];
        assert_eq!(list("page-other=7&q=b%26").links, links);
        assert_eq!(list("q=a").links, []);
    }
}
