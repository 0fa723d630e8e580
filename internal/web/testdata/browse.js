// Usage: node browse.js URL SCENE ARGUMENT. external_test.go sets each scene's fleet up.
const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { chromium } = require("playwright-core");

const [url, scene, argument] = process.argv.slice(2);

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

const scenes = {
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
    assert.equal(await page.locator("script, img").count(), 0);
    assert.match(await page.title(), /^\(1\) dnsd/);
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
