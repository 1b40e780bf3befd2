import { expect, test } from 'vitest';
import { applyLocally } from '../../cli/local/local-apply.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { openApi } from '../support/api.ts';

const backup = (name) => ({ name, kind: 'backup', source: `kafka.local.shop.${name}` });

test('the watched manifest removes what it once had, and spares what the API added', async () => {
  const { admin, session } = await openApi();
  const apply = (...names) =>
    applyLocally(session.control, manifestSchema.parse({ project: 'shop', flows: names.map(backup) }));
  await apply('kept', 'dropped');
  await admin.edit('/projects/shop', { grants: { namespaces: ['kafka.local.shop.*'] } });
  await admin.post('/projects/shop/flows', backup('mine'));
  await apply('kept');
  expect((await admin.get('/projects/shop/flows')).items.map(({ name }) => name)).toEqual(['kept', 'mine']);
});
