import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { anchorsOf, blocksOf, linksOf, PAGES, read } from './markdown.ts';

const links = PAGES.flatMap((page) =>
  linksOf(read(page))
    .filter((link) => !/^https?:/.test(link))
    .map((link) => {
      const [file, anchor] = link.split('#');
      return { page, link, anchor, target: file ? join(dirname(page), file) : page };
    }),
);

it('every relative link leads to a file, and to a heading in it', () => {
  const broken = links.filter(
    ({ target, anchor }) =>
      !existsSync(packagePath(target)) || (anchor && !anchorsOf(read(target)).includes(anchor)),
  );
  expect(links.length).toBeGreaterThan(PAGES.length);
  expect(broken.map(({ page, link }) => `${page}: ${link}`)).toEqual([]);
});

it('every relative link works in the installed package', () => {
  const shipped = [...JSON.parse(read('package.json')).files, 'README.md', 'LICENSE'];
  const isShipped = ({ target }) => shipped.some((path) => `${target}/`.startsWith(`${path}/`));
  expect(links.filter((link) => !isShipped(link)).map(({ page, link }) => `${page}: ${link}`)).toEqual([]);
});

it('every path of the source code that a page names exists', () => {
  const paths = PAGES.flatMap((page) =>
    [...read(page).matchAll(/`((?:shared|cli|cdk|functions|console|test)\/[a-z\d./-]+)`/g)].map(
      ([, path]) => path,
    ),
  );
  expect(paths.length).toBeGreaterThan(0);
  expect(paths.filter((path) => !existsSync(packagePath(path)))).toEqual([]);
});

it('the README links to every page', () => {
  const linked = links.filter(({ page }) => page === 'README.md').map(({ target }) => target);
  expect(PAGES.filter((page) => page !== 'README.md' && !linked.includes(page))).toEqual([]);
});

it('a listing that follows a link to an example and a colon is that file', () => {
  const shown = PAGES.flatMap((page) =>
    blocksOf(read(page)).flatMap(({ lead, language, text }) => {
      const [, file] = /\]\((?:\.\.\/)*(examples\/[^)]+)\):$/.exec(lead) ?? [];
      return file && language !== 'sh' ? [{ page, file, text }] : [];
    }),
  );
  expect(shown.map(({ page }) => page)).toEqual(
    expect.arrayContaining(['README.md', 'docs/guides/tutorial.md', 'docs/guides/jobs.md']),
  );
  for (const { page, file, text } of shown) expect(text, `${file} in ${page}`).toBe(read(file));
});
