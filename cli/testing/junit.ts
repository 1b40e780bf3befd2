import { printableLines } from '../output/text.ts';

export interface Suite {
  readonly path: string;
  readonly cases: readonly {
    readonly name: string;
    readonly seconds: number;
    readonly failures: readonly string[];
  }[];
}

export function junitXml(suites: readonly Suite[]): string {
  const totalsOf = (cases: Suite['cases']): string =>
    `tests="${cases.length}" failures="${cases.filter(({ failures }) => failures.length > 0).length}"`;
  const lines = suites.flatMap(({ path, cases }) => [
    `  <testsuite name="${escaped(path)}" ${totalsOf(cases)}>`,
    ...cases.map(({ name, seconds, failures }) => {
      const text = failures.join('\n\n');
      const failure =
        text && `<failure message="${escaped(text.split('\n')[0] ?? '')}">${escaped(text)}</failure>`;
      return `    <testcase classname="${escaped(path)}" name="${escaped(name)}" time="${seconds.toFixed(3)}">${failure}</testcase>`;
    }),
    '  </testsuite>',
  ]);
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totalsOf(suites.flatMap(({ cases }) => cases))}>`,
    ...lines,
    '</testsuites>\n',
  ].join('\n');
}

/** XML has no way to write most control characters. */
function escaped(text: string): string {
  return printableLines(text).replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}
