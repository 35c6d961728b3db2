//! The same guest in Wasmtime, with its pooling allocator and its imports resolved beforehand.

use wasmtime::Result;
use wasmtime::{Config, Engine, Instance, InstancePre, Linker, Module, PoolingAllocationConfig, Store};

pub struct Peer {
    engine: Engine,
    module: InstancePre<()>,
}

impl Peer {
    pub fn new() -> Result<Self> {
        let engine = Engine::new(Config::new().allocation_strategy(PoolingAllocationConfig::default()))?;
        let mut linker = Linker::new(&engine);
        linker.func_wrap("env", "tick", |x: i32| x + 1)?;
        let module = linker.instantiate_pre(&Module::new(&engine, include_str!("../guest.wat"))?)?;
        Ok(Self { engine, module })
    }

    pub fn instantiate(&self) -> Result<(Store<()>, Instance)> {
        let mut store = Store::new(&self.engine, ());
        let instance = self.module.instantiate(&mut store)?;
        Ok((store, instance))
    }
}
