// Runs calls, tables, strings, sorting and floating point in the Lua interpreter.

#include "lauxlib.h"
#include "lualib.h"
#include <stdio.h>

static const char script[] =
    "local function fib(n) if n < 2 then return n end return fib(n-1) + fib(n-2) end\n"
    "local function tree(d) if d == 0 then return {} end return {tree(d-1), tree(d-1)} end\n"
    "local function count(t) if t[1] then return 1 + count(t[1]) + count(t[2]) end return 1 end\n"
    "local nodes = 0 for i = 1, 40 do nodes = nodes + count(tree(14)) end\n"
    "local keys, seed = {}, 7\n"
    "for i = 1, 200000 do seed = seed * 48271 % 2147483647 keys[i] = seed end\n"
    "table.sort(keys, function(a, b) return a > b end)\n"
    "local parts = {} for i = 1, 200000 do parts[i] = ('k%d'):format(keys[i]) end\n"
    "local _, hits = table.concat(parts, ' '):gsub('1%d2', '')\n"
    "local sum = 0.0 for i = 1, 20000000 do sum = sum + 1 / (i * 0.5 + 1) end\n"
    "print(fib(33), nodes, keys[1], hits, ('%.6f'):format(sum))\n";

int main(void) {
    lua_State *lua = luaL_newstate();
    luaL_requiref(lua, "_G", luaopen_base, 1);
    luaL_requiref(lua, "string", luaopen_string, 1);
    luaL_requiref(lua, "table", luaopen_table, 1);
    if (luaL_dostring(lua, script)) return puts(lua_tostring(lua, -1)), 1;
    lua_close(lua);
    return 0;
}
