import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readHtml } from "../../tools/web/html.js";
import { startMote } from "../support/mote.js";
import { mockSite, toLoopback } from "../support/web.js";

/** Every server that a tool knows of is the mock. */
async function start(answer, settings = () => ({})) {
  const site = await mockSite((request, response) => answer(new URL(request.url, "http://site.test"), response));
  const urls = { TAVILY_URL: `${site.url}/tavily`, WEATHER_URL: site.url, GEOCODING_URL: site.url };
  return { site, ...(await startMote({ ...urls, ...settings(site.url) }, { resolve: toLoopback })) };
}

describe("a page", () => {
  test("becomes its title and main text", () => {
    const html = `<title>A &amp; B</title><nav>Menu</nav><p>Advert<main><h1>Head</h1><script>x("<p>")</script>
      <p>One <b>bo</b>ld\n word<span hidden>no</span><ul><li><p>a</li><li>b</ul>
      <table><tr><th>k<th>v<tr><td>1<td>2</table><pre>x\n  y</pre></main><footer>Legal</footer>`;
    const text = "Head\n\nOne bold word\n\n- a\n\n- b\n\nk | v\n1 | 2\n\nx\n  y";
    expect(readHtml(html)).toEqual({ title: "A & B", text });
  });

  test("keeps its headline, and each cell in its column", () => {
    const html = "<header>Logo<h1>News</h1>Sign in</header><table><tr><td><td>b<td>c<tr><td>1<td> <td>3</table>";
    expect(readHtml(html).text).toBe("News\n\n| b | c\n1 | | 3");
  });

  test("of no known type is read if it is text", async () => {
    const answer = ({ pathname }, response) =>
      response
        .writeHead(200, { "content-type": "application/octet-stream" })
        .end(pathname === "/log" ? "a\tb" : "\x7fELF");
    const { site, call } = await start(answer, () => ({ WEB_ALLOW_PRIVATE: ["127.0.0.1"] }));
    expect((await call("fetch_url", { url: `${site.url}/log` })).text).toBe("a\tb");
    expect((await call("fetch_url", { url: `${site.url}/program` })).text).toContain("cannot be read as text");
  });

  test("keeps its words and hides its scripts at any depth", () => {
    const tags = fc.array(fc.constantFrom("<div>", "<b>", "<br>", "</i>", "<img>", "<p>"), { minLength: 1 });
    const property = fc.property(tags, fc.nat(600), (soup, times) => {
      const html = `${soup.join("").repeat(times)}<script>bad()</script>good`;
      expect(readHtml(html).text).toBe("good");
    });
    fc.assert(property, { seed: 6, numRuns: 20 });
    for (let depth = 250; depth < 260; depth++) {
      expect(readHtml(`${"<b>".repeat(depth)}<script>bad()</script><i hidden>no</i>good`).text).toBe("good");
    }
  });

  test("is fetched by its type and charset", async () => {
    const pages = {
      "/old": ["text/html", Buffer.from('<meta charset="windows-1252"><p>caf\xe9 \x80', "latin1")],
      "/json": ["application/json", '{"a": "<b>"}'],
      "/photo": ["image/png", "PNG"],
    };
    const { call, site } = await start(
      ({ pathname }, response) => {
        const [type, body] = pages[pathname] ?? ["text/plain"];
        response.writeHead(body ? 200 : 404, { "content-type": type }).end(body);
      },
      () => ({ WEB_ALLOW_PRIVATE: "site.test" }),
    );
    const fetch = (path) => call("fetch_url", { url: `http://site.test:${site.port}${path}` });
    expect(await fetch("/old")).toMatchObject({ outcome: "done", text: "café €", untrusted: true });
    expect((await fetch("/json")).text).toBe('{"a": "<b>"}');
    expect(await fetch("/photo")).toMatchObject({ outcome: "failed", text: expect.stringContaining("image/png") });
    expect((await fetch("/gone")).text).toContain("HTTP 404");
    expect((await call("fetch_url", { url: site.url })).text).toContain("WEB_ALLOW_PRIVATE");
    expect((await call("web_search", { query: "x" })).text).toContain("Set SEARXNG_URL or TAVILY_KEY");
  });
});

test("search asks SearXNG, then Tavily, and names both faults", async () => {
  let broken = [];
  const { call, site } = await start(
    ({ pathname }, response) =>
      broken.includes(pathname)
        ? response.writeHead(pathname === "/search" ? 403 : 401).end()
        : { results: [null, { title: pathname, url: "http://a.test", content: null, publishedDate: "2030-01-02T3" }] },
    (url) => ({ SEARXNG_URL: url, TAVILY_KEY: "tvly-key" }),
  );
  expect((await call("web_search", { query: "a&b" })).text).toBe("1. /search (2030-01-02)\nhttp://a.test");
  expect(site.seen[0].url).toBe("/search?q=a%26b&format=json&categories=general");
  broken = ["/search"];
  expect((await call("news_search", { query: "rain", top_headlines: true })).text).toContain("/tavily/search");
  expect(site.seen[2].headers.authorization).toBe("Bearer tvly-key");
  expect(JSON.parse(site.seen[2].body)).toMatchObject({ query: "rain", topic: "news", time_range: "day" });
  broken = ["/search", "/tavily/search"];
  expect((await call("news_search", {})).text).toMatch(/search\.formats.*TAVILY_KEY/);
});

test("the weather is found by town and region, and told in words", async () => {
  const results = [
    { name: "Paris", latitude: 48, longitude: 2, country: "France", country_code: "FR" },
    { name: "Paris", latitude: 33, longitude: -95, country: "United States", country_code: "US", admin1: "Texas" },
  ];
  const daily = {
    time: ["2030-01-15", "2030-01-16", "2030-01-17"],
    weather_code: [61, 73, null],
    temperature_2m_max: [7.6, -0.2, 3],
    precipitation_probability_max: [80, 50, null],
  };
  const { call, site } = await start(
    ({ pathname, searchParams }) => {
      if (pathname === "/v1/forecast") return { current: { temperature_2m: 4.5, weather_code: 0 }, daily };
      return searchParams.get("name") === "Paris" ? { results } : {};
    },
    () => ({ WEATHER_PLACE: "51.5, -0.1" }),
  );
  const ask = async (location) => (await call("get_weather", { location }, { role: "guest" })).text;
  expect((await ask("Paris, France")).split("\n")).toEqual([
    "Now in Paris, France: clear, 4.5 °C.",
    "Today: light rain, high 8 °C, 80% chance of rain.",
    "Tomorrow: snow, high 0 °C, 50% chance of snow.",
    "Thursday: high 3 °C.",
  ]);
  for (const place of ["Paris, TX", "Paris Texas", "Paris, USA"]) expect(await ask(place)).toContain("Paris, Texas");
  expect(await ask("Paris, Peru")).toContain("No place called");
  expect(await ask("")).toContain("Now in your area");
  expect(site.seen.at(-1).url).toContain("latitude=51.5&longitude=-0.1");
});
