//! SQLite, unchanged and with no glue: rows arrive in a host callback, and SQL calls a host function.
//!
//! `scripts/vendor-sources.sh && cargo run --release --example sqlite`

use std::sync::{Arc, Mutex};

use stockade::{Callback, Compiler, Context, Error, Isolate, Module, Result, TypedPointer, Value};

const SOURCE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/sources/libsqlite3-sys/sqlite3/sqlite3.c");

fn main() -> Result<()> {
    // Level 0 compiles in seconds. Leave that out for speed: the image is cached either way.
    let module = Module::new(Compiler::new().file(SOURCE)?.optimisation_level(0).as_library().compile()?)?;
    let sqlite = &mut Isolate::builder(&module).build()?;

    let mut database = Value::Null;
    module.function("sqlite3_open")?.call(sqlite, (":memory:", &mut database))?;

    // SQLite keeps this pointer, so the callback must outlive the queries.
    let reverse = reverse_function(&module)?;
    let (utf8, null) = (module.constant("SQLITE_UTF8"), &Value::Null);
    module
        .function("sqlite3_create_function")?
        .call(sqlite, (&database, "reverse", 1, utf8, null, &reverse, null, null))?;

    query(sqlite, &database, "create table words(word); insert into words values ('stressed'), ('drawer')")?;
    let rows = query(sqlite, &database, "select word, reverse(word) from words order by word")?;
    println!("{rows:?}");
    assert_eq!(rows, [["drawer", "reward"], ["stressed", "desserts"]]);

    // The guest was granted no folder.
    println!("{}", query(sqlite, &database, "attach '/tmp/other.db' as other").unwrap_err());
    module.function("sqlite3_close")?.call(sqlite, (&database,)).map(drop)
}

/// `void (*)(sqlite3_context *, int, sqlite3_value **)`, which calls back into the guest.
fn reverse_function(module: &Module) -> Result<Callback> {
    let (value_text, result_text) =
        (module.function("sqlite3_value_text")?, module.function("sqlite3_result_text")?);
    Ok(Callback::new(move |sqlite, arguments| {
        const TRANSIENT: stockade::Pointer = stockade::Pointer(u64::MAX);
        let value = arguments[2].clone().to::<TypedPointer>()?.read(sqlite)?;
        let Some(text) = value_text.call(sqlite, (value,))?.to::<Option<TypedPointer>>()? else {
            return Ok(Value::Void);
        };
        let reversed: String = text.text(sqlite)?.chars().rev().collect();
        result_text.call(sqlite, (&arguments[0], reversed, -1, TRANSIENT))
    }))
}

fn query(sqlite: &mut Context, database: &Value, sql: &str) -> Result<Vec<Vec<String>>> {
    let rows = Arc::new(Mutex::new(Vec::new()));
    let collected = Arc::clone(&rows);
    // `int (*)(void *, int count, char **values, char **names)`
    let on_row = Callback::new(move |sqlite, arguments| {
        let (count, values) = (arguments[1].clone().to()?, arguments[2].clone().to::<TypedPointer>()?);
        let cells: Vec<Option<TypedPointer>> = values.with_length(count).read(sqlite)?.to()?;
        let row = cells.iter().map(|cell| cell.as_ref().map_or(Ok("NULL".into()), |text| text.text(sqlite)));
        collected.lock().unwrap().push(row.collect::<Result<_>>()?);
        Ok(0.into())
    });
    let module = sqlite.module().clone();
    if module.function("sqlite3_exec")?.call(sqlite, (database, sql, on_row, Value::Null, Value::Null))?
        != 0.into()
    {
        let message = module.function("sqlite3_errmsg")?.call(sqlite, (database,))?;
        return Err(Error::Host(format!("SQLite says {message}")));
    }
    Ok(std::mem::take(&mut rows.lock().unwrap()))
}
