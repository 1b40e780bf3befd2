import { it } from 'vitest';
import { CONNECTORS } from '../../shared/stores/registry.ts';
import { expectPage } from './declared-pages.ts';

const APPENDS = { exactlyOnce: 'Exactly once for each Kafka position', atLeastOnce: 'At least once' };

const pageOf = ({ profile }) => `${profile.title.split(/[ ,]/)[0].toLowerCase()}.md`;

/** Systems that are one store under two names share a page. */
const stores = [
  ...new Map(
    CONNECTORS.filter(({ system }) => system !== 'custom').map((own) => [pageOf(own), own]),
  ).values(),
];
const systemsOf = (store) =>
  CONNECTORS.filter((own) => pageOf(own) === pageOf(store)).map(({ system }) => `\`${system}\``);

it.each(stores)('the page of $system is what its connector declares', async (store) => {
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
    ['Parts 3 and 4 of the namespace', namespace],
    [
      '`mode`',
      modes
        .map((mode, index) => `\`${mode}\`${index === 0 && modes.length > 1 ? ' (default)' : ''}`)
        .join(', '),
    ],
    ['Order does not matter', converges ? 'Yes, in an upsert' : 'Only if the receiver compares `ums_id_`'],
    ...(modes.includes('append') ? [['An appended row is written', APPENDS[appends]]] : []),
    ['Previews and verify Jobs can read the table', readsBack ? 'Yes' : 'No'],
    ['A verify finds extra rows, and an erasure removes rows', store.profile.scans ? 'Yes' : 'No'],
    ['Lookups', store.lookupKeys ? 'Yes' : 'No'],
    ['Tested against', testedAgainst],
    ['Not tested against', notTestedAgainst],
  ];
  await expectPage(`docs/reference/stores/${pageOf(store)}`, {
    origin: 'connector',
    title,
    summary: guarantee,
    facts,
    heading: 'Sink settings',
    settings: store.sinkSettings.shape,
  });
});
