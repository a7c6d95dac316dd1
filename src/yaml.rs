//! YAML as JSON values, with aliases that can't expand without bound.

use std::cell::Cell;
use std::fmt;

use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};
use serde_json::{Map, Value};

/// The parser's own limit, which it checks only after a scan that is quadratic in the depth.
const MAX_DEPTH: usize = 128;
const EXPANSION: &str = "aliases expand to too much data";

/// Why a text gave no value.
pub(crate) struct Fault {
    pub line: usize,
    pub message: String,
    /// Whether it would cost too much, as opposed to not being YAML.
    pub is_limit: bool,
}

/// Parses one document. Keys become strings, tags are dropped and `<<` merges are applied.
/// Aliases may grow it to 16 times its size, plus `spare` bytes.
pub(crate) fn parse(text: &str, spare: usize) -> Result<Value, Fault> {
    let limit = |line, message: &str| Fault { line, message: message.into(), is_limit: true };
    let too_deep = |line| limit(line, "it is nested over 128 levels deep");
    if let Some(line) = line_too_deep(text) {
        return Err(too_deep(line));
    }
    let room = Cell::new((text.len() + 1) * 16 + spare);
    Bounded(&room).deserialize(yaml_serde::Deserializer::from_str(text)).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line());
        // Its errors have no kinds.
        match error.to_string() {
            message if message.starts_with("recursion limit") => too_deep(line),
            message if message.starts_with("repetition limit") || room.get() == 0 => {
                limit(line, EXPANSION)
            }
            message => Fault { line, message, is_limit: false },
        }
    })
}

fn line_too_deep(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut goes_too_deep = |byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    };
    Some(text.lines().position(|line| line.bytes().any(&mut goes_too_deep))? + 1)
}

/// The line of the key at the end of `path`.
pub(crate) fn line_of(text: &str, path: &[String]) -> Option<usize> {
    // The parser gives positions only with errors, so walk to the key and fail there.
    let error = Finder(path).deserialize(yaml_serde::Deserializer::from_str(text)).err()?;
    Some(error.location()?.line())
}

/// Builds a value while charging each node to the room that is left.
#[derive(Clone, Copy)]
struct Bounded<'a>(&'a Cell<usize>);

impl Bounded<'_> {
    fn charge<E: de::Error>(self, size: usize) -> Result<(), E> {
        self.0.set(self.0.get().saturating_sub(size));
        if self.0.get() == 0 { Err(E::custom(EXPANSION)) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.charge(8)?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),+) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )+};
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    // Too long for a JSON number, so likely an identifier.
    fn visit_i128<E: de::Error>(self, number: i128) -> Result<Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u128<E: de::Error>(self, number: u128) -> Result<Value, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.charge(text.len())?;
        Ok(text.into())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        let (tag, value) = tagged.variant::<String>()?;
        let tag = tag.trim_start_matches('!');
        // An unquoted `!name` or `! name` was meant as text, and mustn't lose its mark.
        Ok(match value.newtype_variant_seed(self)? {
            Value::Null => format!("!{tag}").into(),
            Value::String(text) if tag.is_empty() || text.is_empty() => {
                format!("!{tag}{text}").into()
            }
            value => value,
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            self.charge(key.len())?;
            if map.contains_key(&key) {
                return Err(de::Error::custom(format_args!("`{key}` is given twice")));
            }
            map.insert(key, entries.next_value_seed(self)?);
        }
        let bases = match map.shift_remove("<<") {
            Some(Value::Array(bases)) => bases,
            base => Vec::from_iter(base),
        };
        for base in bases {
            let Value::Object(base) = base else {
                return Err(de::Error::custom("`<<` takes a mapping, or a list of them"));
            };
            for (key, value) in base {
                map.entry(key).or_insert(value);
            }
        }
        Ok(map.into())
    }
}

/// Follows a path of keys and fails on its last one.
struct Finder<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Finder<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Finder<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(on_path) = entries.next_key_seed(Key(self.0))? {
            if on_path {
                entries.next_value_seed(Finder(&self.0[1..]))?;
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// Says whether a key is the next one on a path.
struct Key<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        match self.0 {
            [last] if last == key => Err(E::custom("found")),
            path => Ok(path.first().is_some_and(|next| next == key)),
        }
    }
}
