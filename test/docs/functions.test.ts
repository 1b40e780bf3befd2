import { expect, it } from 'vitest';
import { namesOf } from '../../shared/sql/functions/definition.ts';
import { BUILT_IN_FUNCTIONS, FUNCTION_GROUPS } from '../../shared/sql/functions/registry.ts';

const code = (text) => `\`${text.replaceAll('|', '\\|')}\``;

function row(definition) {
  const { usage, summary } = definition;
  const others = namesOf(definition).filter(
    (name) => !usage.includes(name) || (/^\w/.test(name) && !new RegExp(`\\b${name}\\b`).test(usage)),
  );
  const also = others
    .filter((name) => name !== '[]')
    .map(code)
    .join(', ');
  return `| ${code(usage)} | ${summary.replaceAll('*', '\\*')}${also && ` Also ${also}.`} |`;
}

it('docs/reference/functions.md is what the declarations give; "npm run docs" rewrites it', async () => {
  const sections = Object.entries(FUNCTION_GROUPS).map(
    ([heading, definitions]) =>
      `## ${heading}\n\n| Usage | Gives |\n|---|---|\n${definitions.map(row).join('\n')}\n`,
  );
  const introduction = `# Functions

Generated from the functions' declarations by \`npm run docs\`. Each behaves as in Spark, and is null if an argument is
null unless it says otherwise. [SQL](sql.md) lists the differences.
`;
  await expect([introduction, ...sections].join('\n')).toMatchFileSnapshot(
    '../../docs/reference/functions.md',
  );
});

it('no name is declared twice', () => {
  expect(Object.values(FUNCTION_GROUPS).flat().flatMap(namesOf)).toHaveLength(BUILT_IN_FUNCTIONS.size);
});
