import { existsSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import * as z from 'zod';
import { packagePath } from '../../shared/core/package-path.ts';
import { CONNECTORS } from '../../shared/stores/registry.ts';

const END = '<!-- Up to here, "npm run docs" writes this page from the connector. -->';
const APPENDS = { exactlyOnce: 'Exactly once for each Kafka position', atLeastOnce: 'At least once' };

const cell = (text) => String(text).replaceAll('|', '\\|');
const pageOf = ({ profile }) => `${profile.title.split(/[ ,]/)[0].toLowerCase()}.md`;

/** Systems that are one store under two names share a page. */
const stores = [
  ...new Map(
    CONNECTORS.filter(({ system }) => system !== 'custom').map((own) => [pageOf(own), own]),
  ).values(),
];
const systemsOf = (store) =>
  CONNECTORS.filter((own) => pageOf(own) === pageOf(store)).map(({ system }) => `\`${system}\``);

function settingsTable({ sinkSettings }) {
  const rows = Object.entries(sinkSettings.shape).map(([name, schema]) => {
    const { default: usual } = z.toJSONSchema(schema, { unrepresentable: 'any' });
    expect(schema.description, name).toBeTruthy();
    return `| \`${name}\` | ${usual === undefined ? '' : `\`${cell(JSON.stringify(usual))}\``} | ${cell(schema.description)} |`;
  });
  return rows.length > 0
    ? `## Sink settings\n\n| Setting | Default | Meaning |\n|---|---|---|\n${rows.join('\n')}\n\n`
    : '';
}

function generatedPart(store) {
  const {
    title,
    url,
    namespace,
    modes,
    converges,
    appends,
    readsBack,
    guarantee,
    testedAgainst,
    notTestedAgainst,
  } = store.profile;
  const facts = [
    ['`system`', systemsOf(store).join(', ')],
    ['`url`', url],
    ['Namespace', namespace],
    [
      '`mode`',
      modes
        .map((mode, index) => `\`${mode}\`${index === 0 && modes.length > 1 ? ' (default)' : ''}`)
        .join(', '),
    ],
    ['Order does not matter', converges ? 'Yes, in an upsert' : 'Only if the receiver compares `ums_id_`'],
    ...(modes.includes('append') ? [['An append happens', APPENDS[appends]]] : []),
    ['Preview and verify read it back', readsBack ? 'Yes' : 'No'],
    ['Lookups', store.lookupKeys ? 'Yes' : 'No'],
    ['Tested against', testedAgainst],
    ['Not tested against', notTestedAgainst],
  ];
  return `# ${title}\n\n${guarantee}\n\n| | |\n|---|---|\n${facts.map((fact) => `| ${fact.map(cell).join(' | ')} |`).join('\n')}\n\n${settingsTable(store)}${END}`;
}

it.each(stores)('the page of $system is what its connector declares', async (store) => {
  const path = packagePath(`docs/reference/stores/${pageOf(store)}`);
  const [, written = '\n'] = existsSync(path) ? readFileSync(path, 'utf8').split(END) : [];
  await expect(generatedPart(store) + written).toMatchFileSnapshot(path);
});
