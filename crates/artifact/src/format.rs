//! The table of formats, and the result of reading one.

use crate::{
    Contents, Field, Finding, Folder, Json, Part, Reader, Result, Summary, Tree, apple, iree,
};

/// What a parser returns. An error ends the reading, but keeps the fields recorded until then; a
/// parser that can go on uses `Tree::recover` instead.
pub type Parsed<'a> = Result<Box<dyn Contents + 'a>>;

/// A kind of file.
pub struct Format {
    /// Its name in JSON, which never changes.
    pub id: &'static str,
    /// Its name for people.
    pub title: &'static str,
    /// Whether these bytes, a whole file, are of this kind. Quick even on a huge file, and true
    /// for a damaged one where possible, so that the damage gets reported.
    pub(crate) detect: fn(&[u8]) -> bool,
    /// Reads a file that `detect` accepted.
    pub(crate) parse: for<'a> fn(Reader<'a>, &mut Tree) -> Parsed<'a>,
}

impl Format {
    /// The format of a file, told by its content.
    pub fn of(data: &[u8]) -> Option<&'static Format> {
        iree::FORMATS
            .iter()
            .chain(apple::FORMATS)
            .find(|format| (format.detect)(data))
    }
}

/// A kind of folder that means something as a whole.
///
/// Its members are also read one by one, so a bundle reports only what takes several of them to
/// see. If it has [`Part`]s, they are extracted in place of its members' own.
pub(crate) struct Bundle {
    /// Its name in JSON, which never changes.
    pub(crate) id: &'static str,
    /// Its name for people.
    pub(crate) title: &'static str,
    /// Whether the folder is of this kind.
    pub(crate) detect: fn(&Folder<'_>) -> bool,
    /// Reads a folder that `detect` accepted. Only the tree's findings are used.
    pub(crate) parse: fn(&Folder<'_>, &mut Tree) -> Parsed<'static>,
}

/// All that could be read from a file or bundle of a known format.
pub struct Artifact<'a> {
    /// The format's name in JSON.
    pub format: &'static str,
    /// The format's name for people.
    pub title: &'static str,
    /// The top of the field tree.
    pub fields: Vec<Field>,
    /// What is damaged, contradictory or unusual.
    pub findings: Vec<Finding>,
    contents: Option<Box<dyn Contents + 'a>>,
}

impl<'a> Artifact<'a> {
    /// Reads a file, or returns `None` if its format is unknown.
    pub fn parse(data: &'a [u8]) -> Option<Self> {
        let Format {
            id, title, parse, ..
        } = Format::of(data)?;
        Some(Self::read(id, title, |tree| parse(Reader::new(data), tree)))
    }

    /// Reads a folder as a whole, or returns `None` if it is no bundle.
    pub fn parse_bundle(folder: &Folder<'_>) -> Option<Self> {
        let bundle = apple::BUNDLES
            .iter()
            .find(|bundle| (bundle.detect)(folder))?;
        Some(Self::read(bundle.id, bundle.title, |tree| {
            (bundle.parse)(folder, tree)
        }))
    }

    /// Reads a container that this crate does not know, such as a capture, with `parse`.
    pub fn read(
        format: &'static str,
        title: &'static str,
        parse: impl FnOnce(&mut Tree) -> Parsed<'a>,
    ) -> Self {
        let mut tree = Tree::default();
        let parsed = parse(&mut tree);
        let contents = tree.recover(parsed);
        let (fields, findings) = tree.finish();
        Self {
            format,
            title,
            fields,
            findings,
            contents,
        }
    }

    /// A description for a person.
    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        if let Some(contents) = &self.contents {
            contents.summarize(&mut summary);
        }
        summary
    }

    /// The format's own JSON keys.
    pub fn json(&self) -> Json {
        match self.contents.as_ref().map(|contents| contents.json()) {
            Some(serde_json::Value::Object(keys)) => keys,
            _ => Json::new(),
        }
    }

    /// What can be extracted.
    pub fn parts(&self) -> Vec<Part<'_>> {
        self.contents
            .as_ref()
            .map_or_else(Vec::new, |contents| contents.parts())
    }
}
