import { inject, it, onTestFinished } from 'vitest';
import { openPostgres } from '../../../shared/stores/postgres/store.ts';
import { query as askPostgres, uniqueName } from '../../support/database.ts';
import { QUERIES } from './queries.ts';
import { expectSparksAnswers } from './run-view.ts';

// The random histories already cover the state in Postgres, so CI does not spend the time.
const onRequest = it.runIf(process.env.WORMHOLE_TPCH_POSTGRES);

onRequest.each(QUERIES)("$name as a view on Postgres has Spark's answer after each stage", (query) => {
  const store = openPostgres(
    { system: 'postgresql', name: 'dw', url: inject('postgresUrl') },
    'postgres',
    {},
  );
  onTestFinished(() => store.close());
  const name = uniqueName(query.name);
  return expectSparksAnswers(query, {
    name,
    store,
    liveRows: (columns) => askPostgres(`select ${columns} from ${name} where ums_active_ = 1`),
  });
});
