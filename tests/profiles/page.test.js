// Uses the profile's page in headless Chromium, as a person would.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, before, test } = require("node:test");
const { chromium } = require("playwright-core");

const TAG = "<img src=x onerror=alert(1)></script>";
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "stockade-page-"));
const problems = [];
let browser, page;

before(async () => {
  const file = path.join(folder, "profile.html");
  const stockade = path.join(__dirname, "../../target/release/stockade");
  execFileSync(stockade, ["run", `--profile=${file}`, path.join(__dirname, "guest.c")]);
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
  page = await browser.newPage();
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url().endsWith("profile.html") || problems.push(request.url()));
  await page.goto(`file://${file}`);
});

after(async () => {
  await browser?.close();
  fs.rmSync(folder, { recursive: true });
});

const column = (number) => page.locator(`#crossings td:nth-child(${number})`).allTextContents();
const frame = (name) => page.locator("#flame").getByRole("button", { name, exact: true });

test("a heading sorts the table, and again reverses it", async () => {
  await page.getByRole("button", { name: "Calls" }).click();
  assert.deepEqual([(await column(1))[0], (await column(4))[0]], ["write", "300"]);
  await page.getByRole("button", { name: "Calls" }).click();
  assert.equal((await column(1)).at(-1), "write");
  await page.getByRole("button", { name: "Name" }).click();
  assert.deepEqual(await column(1), (await column(1)).sort());
});

test("a frame zooms the flame graph, and one above it zooms out", async () => {
  const width = async (name) => Math.round((await frame(name).boundingBox()).width);
  const [whole, part] = [await width("all"), await width("talk")];
  assert.ok(part < whole * 0.9);
  await frame("talk").click();
  assert.deepEqual([await width("talk"), await frame(TAG).count()], [whole, 0]);
  await frame("all").click();
  assert.equal(await width("talk"), part);
});

test("the tree opens to the guest's line", async () => {
  await page.locator("#tree summary", { hasText: "(guest thread)" }).evaluate((summary) => (summary.parentElement.open = true));
  assert.match(await page.locator("#tree summary", { hasText: "write" }).textContent(), /300 ×.*from talk at .*guest.c:16/);
});

test("dragging zooms the timeline, and a double click shows all again", async () => {
  const [timeline, detail] = [page.locator("#timeline"), page.locator("#timeline-detail")];
  const whole = await detail.textContent();
  await timeline.dragTo(timeline, { sourcePosition: { x: 100, y: 30 }, targetPosition: { x: 200, y: 30 } });
  assert.notEqual(await detail.textContent(), whole);
  await timeline.dblclick();
  assert.equal(await detail.textContent(), whole);
});

test("it follows the reader's light or dark", async () => {
  const paper = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return page.locator("body").evaluate((body) => globalThis.getComputedStyle(body).backgroundColor);
  };
  assert.notEqual(await paper("dark"), await paper("light"));
});

test("a function named like a tag stays text, and the page needs nothing else", async () => {
  assert.deepEqual([await frame(TAG).count(), await page.locator("img").count(), problems], [1, 0, []]);
});
