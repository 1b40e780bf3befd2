import { existsSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import * as z from 'zod';
import { packagePath } from '../../shared/core/package-path.ts';

/** The page of a store or a format, whose top is written from its declaration. */

const cell = (text) => String(text).replaceAll('|', '\\|');

function settingsTable(heading, settings) {
  const rows = Object.entries(settings).map(([name, schema]) => {
    const { default: usual } = z.toJSONSchema(schema, { unrepresentable: 'any' });
    expect(schema.description, name).toBeTruthy();
    return `| \`${name}\` | ${usual === undefined ? '' : `\`${cell(JSON.stringify(usual))}\``} | ${cell(schema.description)} |`;
  });
  return rows.length > 0
    ? `## ${heading}\n\n| Setting | Default | Meaning |\n|---|---|---|\n${rows.join('\n')}\n\n`
    : '';
}

export async function expectPage(page, { origin, title, summary, facts, heading, settings }) {
  const [path, end] = [
    packagePath(page),
    `<!-- Up to here, "npm run docs" writes this page from the ${origin}. -->`,
  ];
  const [, written = '\n'] = existsSync(path) ? readFileSync(path, 'utf8').split(end) : [];
  const table = facts.map((fact) => `| ${fact.map(cell).join(' | ')} |`).join('\n');
  const top = `# ${title}\n\n${summary}\n\n| | |\n|---|---|\n${table}\n\n${settingsTable(heading, settings)}`;
  await expect(top + end + written).toMatchFileSnapshot(path);
}
