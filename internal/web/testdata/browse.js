// Usage: node browse.js URL STAGE SCENE ARGUMENT. external_test.go sets each scene's fleet up.
const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { chromium } = require("playwright-core");

const [url, stage, scene, argument] = process.argv.slice(2);

const texts = (page, selector) => page.locator(selector).allInnerTexts();

// The lowest contrast of any text against what lies behind it, as WCAG measures it.
function lowestContrast() {
  const luminance = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map((v) => (v / 255 <= 0.04045 ? v / 255 / 12.92 : ((v / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  return Math.min(...[...document.querySelectorAll("body *")].map((element) => {
    const text = luminance(getComputedStyle(element).color);
    const behind = luminance(getComputedStyle(element.closest(".card, body")).backgroundColor);
    return Math.max(text / behind, behind / text);
  }));
}

async function find(page, query) {
  await page.getByRole("searchbox").fill(query);
  await page.getByRole("button", { name: "Find" }).click();
  await page.waitForURL((address) => address.searchParams.get("q") === query);
}

const widths = [1120, 375];
const act = (name) => fetch(`${stage}/${name}`);
const verdict = (page, text) => page.locator("#verdict strong", { hasText: text }).waitFor();

// The texts that are not wholly on the page, or that their box cuts off.
function cutOff() {
  return [...document.querySelectorAll("td, p, h1, h3, input, button")]
    .filter((element) => element.getBoundingClientRect().right > innerWidth || element.scrollWidth > element.clientWidth + 1)
    .map((element) => element.innerText);
}

const scenes = {
  async live(first) {
    const narrow = await first.context().browser().newPage({ viewport: { width: widths[1], height: 700 } });
    await narrow.goto(url);
    const pages = [first, narrow];
    const top = async (page) => (await page.locator("article", { hasText: "f.example.com" }).boundingBox()).y;
    for (const page of pages) {
      await page.getByRole("searchbox").pressSequentially("half a wo");
      await page.locator("article", { hasText: "f.example.com" }).evaluate((card) => card.scrollIntoView());
    }
    await act("change");
    for (const page of pages) {
      await verdict(page, "Something is wrong");
      await page.locator("h3 a", { hasText: /^a$/ }).waitFor({ state: "attached" });
      assert.equal((await texts(page, "h3 a")).join(""), "abcdefghijk", "the cards have changed places");
      assert.ok(Math.abs(await top(page)) < 2, "the reader's place is lost");
      await page.keyboard.type("rd");
      assert.equal(await page.getByRole("searchbox").inputValue(), "half a word");
    }
    const colour = (page) => page.locator(".state.ok").first().evaluate((state) => getComputedStyle(state).color);
    const green = await colour(first);
    await act("hang");
    for (const page of pages) {
      await verdict(page, /^Not known since \d\d:/);
      assert.notEqual(await colour(page), green, "stale data is still green");
      assert.ok((await page.evaluate(lowestContrast)) >= 4.5);
    }
    await act("silence");
    for (const page of pages) await page.getByText("dnsd does not answer").waitFor();
  },

  async search(page) {
    for (const width of widths) {
      await page.setViewportSize({ width, height: 600 });
      await page.getByRole("link", { name: "Recent changes" }).click();
      await find(page, "10.0.0.2");
      assert.equal(await page.evaluate(() => scrollY), 0, "the search opens below its answer");
      await verdict(page, "Something is wrong");
      assert.doesNotMatch(await page.locator("#groups").innerText(), /10\.0\.0\.2\d/);
      assert.match(await page.locator("#changes").innerText(), /- 10\.0\.0\.2\b[^]*That is all since/);

      await find(page, "kafka-{n}.example.com");
      assert.deepEqual(await texts(page, ".slot"), ["0", "1", "2"]);
      await find(page, "kaf");
      assert.match(await page.locator("#answer").innerText(), /only contain it/);
      await find(page, "db");
      assert.deepEqual(await texts(page, "h3 a"), ["db"]);
      assert.match(await page.locator(".problem").innerText(), /dnsd sync --adopt db.example.com/);
      await page.goto(`${url}/?q=${"x".repeat(20000)}`);
      assert.match(await page.locator("#answer").innerText(), /longer than any/);
      assert.deepEqual((await page.evaluate(cutOff)).filter(Boolean), []);
    }
  },

  async small(page, directory) {
    assert.deepEqual(await texts(page, "h2"), ["Problems", "Groups", "Recent changes"]);
    const backgrounds = new Set();
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
      assert.ok((await page.evaluate(lowestContrast)) >= 4.5, `${colorScheme}: some text is too faint`);
      await page.screenshot({ path: `${directory}/${colorScheme}.png`, fullPage: true });
    }
    assert.equal(backgrounds.size, 2);

    await page.setViewportSize({ width: 375, height: 700 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, "the page is wider than a phone");
    assert.deepEqual(await page.evaluate(cutOff), []);
    await page.screenshot({ path: `${directory}/narrow.png`, fullPage: true });
    await page.getByRole("link", { name: "kafka", exact: true }).click();
    await page.waitForURL(/q=kafka/);
    assert.deepEqual(await texts(page, "h3 a"), ["kafka"]);
    assert.match(await page.locator(".names").innerText(), /kafka-\d.example.com\s+A 10s\s+192.0.2.1 \(parked\)/);
  },

  async markup(page, markup) {
    await page.locator("h3 a").click();
    await page.waitForURL(/q=/);
    assert.deepEqual(await texts(page, "h3 a"), [markup]);
    assert.equal(await page.getByRole("searchbox").inputValue(), markup);
    assert.equal(await page.locator("body script, img").count(), 0);
    assert.match(await page.title(), /^Something is wrong: dnsd/);
  },

  async large(page, instance) {
    assert.ok((await page.locator("tr").count()) < 100, "the overview is not folded");
    await page.getByRole("link", { name: "Show all" }).click();
    await page.waitForURL(/q=big/);
    assert.equal(await page.locator(".names tbody").count(), 4000);
    await page.goBack();
    await find(page, instance);
    assert.deepEqual(await texts(page, ".names a"), [`${instance}.big.example.com`]);
  },
};

(async () => {
  const executablePath = execSync("command -v chromium", { encoding: "utf8" }).trim();
  // Without coloured fringes on its text, a screenshot is sharper and smaller.
  const browser = await chromium.launch({ executablePath, args: ["--disable-lcd-text"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1120, height: 800 } });
    const faults = [];
    page.on("console", (message) => faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(`fetched ${request.url()}`));
    await page.goto(url);
    await scenes[scene](page, argument);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
})();
