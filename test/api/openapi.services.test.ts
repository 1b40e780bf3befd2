import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROUTES } from '../../shared/api/routes/index.ts';
import { TOOLS } from '../services/servers.ts';
import { clientOf, openApi } from '../support/api.ts';
import { save } from '../support/cli.ts';

test('the OpenAPI document is valid, has every route, and all its references resolve', async () => {
  const { url, folder } = await openApi();
  const document = await clientOf(url, undefined).get('/openapi.json');
  const file = save(folder, 'openapi.json', document);
  const validator = spawnSync(join(TOOLS, 'moto/bin/python'), ['-m', 'openapi_spec_validator', file], {
    encoding: 'utf8',
  });
  expect(validator.stdout + validator.stderr).toContain('OK');
  for (const { method, path } of ROUTES)
    expect(document.paths[`/api${path.replace(/:(\w+)/g, '{$1}')}`]).toHaveProperty(method.toLowerCase());
  for (const [, reference] of JSON.stringify(document).matchAll(/"\$ref":"#\/([^"]*)"/g))
    expect(document).toHaveProperty(reference.split('/'));
  expect(JSON.stringify(document.components.schemas.flow)).toContain('resultFields');
});
