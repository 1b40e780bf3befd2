import { readdirSync, readFileSync } from 'node:fs';
import { packagePath } from '../../shared/core/package-path.ts';

const FENCE = /^( *)```(\w*)\n(.*?)^\1```$/gms;

export const PAGES = [
  'README.md',
  ...readdirSync(packagePath('docs'), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

export const read = (path) => readFileSync(packagePath(path), 'utf8');

/** Each fenced block, with the last line of text before it. */
export const blocksOf = (page) =>
  [...page.matchAll(FENCE)].map(({ 2: language, 3: text, index }) => ({
    language,
    text,
    lead: page.slice(0, index).trimEnd().split('\n').at(-1),
  }));

export const linksOf = (page) =>
  [
    ...page
      .replace(FENCE, '')
      .replace(/`[^`\n]*`/g, '')
      .matchAll(/\]\(([^)\s]+)\)/g),
  ].map(([, link]) => link);

/** As GitHub makes them of headings. */
export const anchorsOf = (page) =>
  [...page.replace(FENCE, '').matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
