//! The tables that come with the code.

use stockade_image::{CallSites, Callee, Code, CodeOffset, Function, FunctionIndex, GateIndex};
use stockade_verifier::{Rule, verify, verify_raw};

use crate::assembly::Assembly;

/// The verdict on two functions of four bytes each, after `change`.
fn verdict(change: impl FnOnce(&mut Code)) -> Result<(), Rule> {
    let mut code = Assembly::new("nop; nop; nop; ret; function1: nop; nop; nop; ret").code;
    change(&mut code);
    verify(code).map(drop).map_err(|rejection| rejection.rule)
}

#[test]
fn functions_are_in_order_and_in_the_code() {
    let with = |extents: &[(u32, u32)]| {
        let function = |&(start, size)| Function { start: CodeOffset(start), size };
        verdict(|code| code.functions = extents.iter().map(function).collect())
    };
    assert_eq!(with(&[(1, 3), (6, 2)]), Ok(()));
    for extents in [&[(4, 4), (0, 4)][..], &[(0, 8), (4, 4)], &[(4, 5)], &[(4, 0)], &[(4, u32::MAX)]] {
        assert_eq!(with(extents), Err(Rule::FunctionExtents), "{extents:?}");
    }
    assert_eq!(verify_raw(&[]).unwrap_err().rule, Rule::FunctionExtents);
}

#[test]
fn the_dispatch_table_names_what_exists() {
    let with = |callee| verdict(|code| code.function_table.push(callee));
    assert_eq!(with(Callee::Function(FunctionIndex(1))), Ok(()));
    assert_eq!(with(Callee::Gate(GateIndex(1))), Ok(()));
    assert_eq!(with(Callee::Function(FunctionIndex(2))), Err(Rule::FunctionTable));
    assert_eq!(with(Callee::Gate(GateIndex(2))), Err(Rule::FunctionTable));
    assert_eq!(verdict(|code| code.jump_targets.push(CodeOffset(7))), Ok(()));
    assert_eq!(verdict(|code| code.jump_targets.push(CodeOffset(8))), Err(Rule::JumpTable));
}

#[test]
fn call_sites_are_in_order_and_in_one_function() {
    let with = |runs: &[[u32; 3]]| {
        let sites = |run: &[u32; 3]| {
            let [start, end, landing_pad] = run.map(CodeOffset);
            CallSites { start, end, landing_pad }
        };
        verdict(|code| code.call_sites = runs.iter().map(sites).collect())
    };
    assert_eq!(with(&[[0, 2, 3], [2, 4, 0], [4, 8, 7]]), Ok(()));
    for runs in [&[[0, 2, 3], [1, 3, 3]][..], &[[2, 1, 3]], &[[0, 5, 3]], &[[0, 2, 4]], &[[8, 8, 7]]] {
        assert_eq!(with(runs), Err(Rule::CallSites), "{runs:?}");
    }
}

#[test]
fn sizes_are_limited() {
    // Zeroed pages that nothing touches cost no memory.
    assert_eq!(verdict(|code| code.constants = vec![0; 512 << 20]), Ok(()));
    assert_eq!(verdict(|code| code.constants = vec![0; (512 << 20) + 1]), Err(Rule::TooLarge));
    assert_eq!(verdict(|code| code.bytes = vec![0; (512 << 20) + 1]), Err(Rule::TooLarge));
}
