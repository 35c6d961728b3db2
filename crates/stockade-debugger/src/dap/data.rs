//! The requests that read or change a stopped program: frames, variables, expressions and memory.

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value as Json, json};
use stockade_image::layout::{MEMORY_SIZE, PAGE_SIZE};

use super::{Session, number, text};
use crate::Result;
use crate::engine::{Frame, Reason, ThreadId};
use crate::values::{Listing, Radix, Reader, Value, Viewpoint};

/// A client that wants more asks again.
const MAX_READ_SIZE: u64 = 16 << 20;

/// What the client knows by number, until the program goes on.
#[derive(Default)]
pub struct References {
    stacks: BTreeMap<ThreadId, Vec<Frame>>,
    /// The number of each is its position plus one.
    items: Vec<(Item, Context)>,
}

type Context = (ThreadId, Viewpoint);

#[derive(Clone)]
enum Item {
    /// Its id names a frame too.
    Locals,
    Globals,
    ThreadLocals,
    Parts(Value),
}

impl References {
    fn add(&mut self, item: Item, context: Context) -> usize {
        self.items.push((item, context));
        self.items.len()
    }

    fn get(&self, arguments: &Json, name: &str) -> Result<(Item, Context)> {
        let item = self.items.get((number(arguments, name)? as usize).wrapping_sub(1));
        item.cloned().ok_or_else(|| format!("that `{name}` is not from the current stop"))
    }
}

impl Session {
    pub(super) fn stack_trace(&mut self, arguments: &Json) -> Result<Json> {
        let (debuggee, thread) = (self.debuggee()?, number(arguments, "threadId")? as ThreadId);
        let shifts = ["linesStartAt1", "columnsStartAt1"].map(|flag| self.counting_shift(flag));
        let frames = match self.references.stacks.remove(&thread).filter(|frames| !frames.is_empty()) {
            Some(frames) => frames,
            None => debuggee.frames(thread)?,
        };
        let describe = |frame: &Frame| {
            let (location, is_own) = (frame.location(&debuggee.program), frame.viewpoint.frame.is_some());
            // An editor would open an empty page for a library's file that is not here.
            let location = location.filter(|(path, ..)| is_own || path.is_file());
            let (line, column) = location.as_ref().map_or((0, 0), |&(_, line, column)| (line, column.max(1)));
            json!({
                "id": self.references.add(Item::Locals, (thread, frame.viewpoint)),
                "name": frame.function(&debuggee.program),
                "source": location.map(|(path, ..)| source(&path)),
                "line": u64::from(line).saturating_sub(shifts[0]),
                "column": u64::from(column).saturating_sub(shifts[1]),
                "presentationHint": if is_own { "normal" } else { "subtle" },
            })
        };
        let range = range(arguments, "startFrame", "levels");
        let wanted: Json =
            frames.iter().take(range.end as usize).skip(range.start as usize).map(describe).collect();
        let body = json!({"stackFrames": wanted, "totalFrames": frames.len()});
        self.references.stacks.insert(thread, frames);
        Ok(body)
    }

    pub(super) fn scopes(&mut self, arguments: &Json) -> Result<Json> {
        let (_, context) = self.references.get(arguments, "frameId")?;
        let scopes =
            [("Locals", Item::Locals), ("Globals", Item::Globals), ("Thread-locals", Item::ThreadLocals)];
        let describe = |(name, item): (&str, Item)| {
            let hint = matches!(item, Item::Locals).then_some("locals");
            let reference = self.references.add(item, context);
            json!({"name": name, "presentationHint": hint, "variablesReference": reference, "expensive": false})
        };
        Ok(json!({"scopes": scopes.into_iter().map(describe).collect::<Json>()}))
    }

    pub(super) fn variables(&mut self, arguments: &Json) -> Result<Json> {
        let (item, context) = self.references.get(arguments, "variablesReference")?;
        self.debuggee()?.with_reader(|reader| {
            let is_indexed = matches!(&item, Item::Parts(value) if reader.inspect().has_elements(value));
            let mut listing = self.listing(reader, &item, context, range(arguments, "start", "count"));
            listing.retain(|_| {
                arguments["filter"].as_str().is_none_or(|filter| (filter == "indexed") == is_indexed)
            });
            let describe = |(name, value): (String, Result<Value>)| {
                let mut variable = self.describe(reader, &value, context, arguments, "value");
                if !matches!(item, Item::Parts(_)) && !name.starts_with('(') {
                    variable["evaluateName"] = name.clone().into();
                }
                variable["name"] = name.into();
                variable
            };
            Ok(json!({"variables": listing.into_iter().map(describe).collect::<Json>()}))
        })
    }

    pub(super) fn evaluate(&mut self, arguments: &Json) -> Result<Json> {
        self.debuggee()?.with_reader(|reader| {
            let (value, context) = self.named_value(reader, arguments, text(arguments, "expression")?)?;
            Ok(self.describe(reader, &Ok(value), context, arguments, "result"))
        })
    }

    /// Serves `setVariable` and `setExpression`.
    pub(super) fn assign(&mut self, arguments: &Json) -> Result<Json> {
        let name = text(arguments, "expression").or_else(|_| text(arguments, "name"))?;
        self.debuggee()?.with_reader(|reader| {
            let (target, context) = self.named_value(reader, arguments, name)?;
            reader.assign(&target, text(arguments, "value")?, context.1)?;
            Ok(self.describe(reader, &Ok(target), context, arguments, "value"))
        })
    }

    pub(super) fn completions(&self, arguments: &Json) -> Result<Json> {
        let length = (number(arguments, "column")?.saturating_add(self.counting_shift("columnsStartAt1")))
            .saturating_sub(1);
        let typed: Vec<_> = text(arguments, "text")?.encode_utf16().take(length as usize).collect();
        let (typed, (_, viewpoint)) = (String::from_utf16_lossy(&typed), self.context(arguments)?);
        let (_, names) = self.debuggee()?.with_reader(|reader| Ok(reader.complete(&typed, viewpoint)))?;
        Ok(json!({"targets": names.into_iter().map(|name| json!({"label": name})).collect::<Json>()}))
    }

    pub(super) fn read_memory(&self, arguments: &Json) -> Result<Json> {
        let (start, count) = (address(arguments)?, number(arguments, "count")?.min(MAX_READ_SIZE));
        self.debuggee()?.with_reader(|reader| {
            let mut bytes = Vec::new();
            while (bytes.len() as u64) < count {
                let at = start + bytes.len() as u64;
                let mut part = vec![0; (u64::from(PAGE_SIZE) - at % u64::from(PAGE_SIZE)).min(count - bytes.len() as u64) as usize];
                if at >= MEMORY_SIZE || reader.memory.read(at, &mut part).is_err() {
                    break;
                }
                bytes.extend(part);
            }
            let unreadable = Some(count - bytes.len() as u64).filter(|&rest| rest > 0);
            Ok(json!({"address": format!("{start:#x}"), "data": BASE64_STANDARD.encode(bytes), "unreadableBytes": unreadable}))
        })
    }

    pub(super) fn write_memory(&self, arguments: &Json) -> Result<Json> {
        let start = address(arguments)?;
        let bytes = BASE64_STANDARD
            .decode(text(arguments, "data")?)
            .map_err(|cause| format!("`data` is not Base64: {cause}"))?;
        self.debuggee()?.with_reader(|reader| {
            reader
                .memory
                .write(start, &bytes)
                .map_err(|_| format!("the memory at {start:#x} cannot be written"))?;
            Ok(json!({"bytesWritten": bytes.len()}))
        })
    }

    /// The child of the request's `variablesReference` that is called `name`, or without one, that expression.
    pub(super) fn named_value(
        &self,
        reader: &Reader,
        arguments: &Json,
        name: &str,
    ) -> Result<(Value, Context)> {
        if arguments["variablesReference"].as_u64().unwrap_or(0) == 0 {
            let context = self.context(arguments)?;
            return Ok((reader.evaluate(name, context.1, &[])?, context));
        }
        let (item, context) = self.references.get(arguments, "variablesReference")?;
        let find =
            |range| self.listing(reader, &item, context, range).into_iter().find(|(own, _)| own == name);
        let index = name.trim_matches(['[', ']']).parse::<u64>().ok();
        let found =
            index.and_then(|index| find(index..index.saturating_add(1))).or_else(|| find(0..u64::MAX));
        Ok((found.ok_or_else(|| format!("there is no `{name}` here"))?.1?, context))
    }

    /// The request's frame, or else the innermost one of the thread that stopped.
    fn context(&self, arguments: &Json) -> Result<Context> {
        if !arguments["frameId"].is_null() {
            return Ok(self.references.get(arguments, "frameId")?.1);
        }
        let innermost =
            |thread| Some((thread, self.debuggee.as_ref()?.frames(thread).ok()?.first()?.viewpoint));
        Ok(self.last_stop.as_ref().and_then(|&(thread, _)| innermost(thread)).unwrap_or_default())
    }

    fn listing(
        &self,
        reader: &Reader,
        item: &Item,
        (thread, viewpoint): Context,
        range: std::ops::Range<u64>,
    ) -> Listing {
        let mut listing = match item {
            Item::Parts(value) => {
                return reader
                    .inspect()
                    .children(value, range)
                    .into_iter()
                    .map(|(name, it)| (name, Ok(it)))
                    .collect();
            }
            Item::Locals => reader.locals(viewpoint, |_| true),
            Item::Globals => reader.statics(viewpoint, false),
            Item::ThreadLocals => reader.statics(viewpoint, true),
        };
        let innermost = self.references.stacks.get(&thread).and_then(|frames| frames.first());
        if let (Item::Locals, Some((stopped, Reason::Step(Some(result))))) = (item, &self.last_stop)
            && *stopped == thread
            && innermost.is_some_and(|frame| frame.viewpoint.frame == viewpoint.frame)
        {
            listing.push(("(returned)".into(), Ok(result.clone())));
        }
        listing.into_iter().take(range.end as usize).skip(range.start as usize).collect()
    }

    /// The fields that all answers with a value share. Its text goes under `key`.
    fn describe(
        &mut self,
        reader: &Reader,
        value: &Result<Value>,
        context: Context,
        arguments: &Json,
        key: &str,
    ) -> Json {
        let radix = if arguments["format"]["hex"] == true { Radix::Hexadecimal } else { Radix::Decimal };
        let mut fields = json!({key: reader.text_or_reason(value, radix), "variablesReference": 0});
        let Ok(value) = value else { return fields };
        fields["type"] = reader.program.debug.spell(value.ty).into();
        fields["memoryReference"] =
            reader.address_to_examine(value).map(|address| format!("{address:#x}")).into();
        let count = reader.inspect().child_count(value).min(i32::MAX as u64);
        if count > 0 {
            fields["variablesReference"] = self.references.add(Item::Parts(value.clone()), context).into();
            fields
                [if reader.inspect().has_elements(value) { "indexedVariables" } else { "namedVariables" }] =
                count.into();
        }
        fields
    }
}

pub fn source(path: &Path) -> Json {
    json!({"name": path.file_name().map(|name| name.to_string_lossy()), "path": path.to_string_lossy()})
}

/// A count that is absent or zero means all.
fn range(arguments: &Json, start: &str, count: &str) -> std::ops::Range<u64> {
    let start = arguments[start].as_u64().unwrap_or(0);
    start..start.saturating_add(arguments[count].as_u64().filter(|&count| count > 0).unwrap_or(u64::MAX))
}

fn address(arguments: &Json) -> Result<u64> {
    let reference = text(arguments, "memoryReference")?;
    let start = reference
        .strip_prefix("0x")
        .map_or_else(|| reference.parse(), |digits| u64::from_str_radix(digits, 16));
    let start = start.ok().and_then(|start| {
        u64::from(start as u32).checked_add_signed(arguments["offset"].as_i64().unwrap_or(0))
    });
    start
        .filter(|&start| start < MEMORY_SIZE)
        .ok_or_else(|| format!("`{reference}` and its offset give no guest address"))
}
