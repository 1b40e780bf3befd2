import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ADMIN_GROUP, LOGIN_CALLBACK, PUBLIC_PATHS } from '../../shared/api/sign-in.ts';
import { packagePath } from '../../shared/core/package-path.ts';
import { freePort, stopProcess, TOOLS, waitUntil } from '../services/servers.ts';

export const ACCOUNT = '000000000000';

/** MiniStack, whose Lambda runs each bundle in a process of Node 24. `env` points AWS's clients and CDK at it. */
export async function startEmulator(folder) {
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    AWS_ACCESS_KEY_ID: 'testtest',
    AWS_SECRET_ACCESS_KEY: 'testtest',
    AWS_REGION: 'us-east-1',
    AWS_ENDPOINT_URL: endpoint,
    AWS_EC2_METADATA_DISABLED: 'true',

    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: 'true',
    npm_config_update_notifier: 'false',
  };
  const child = spawn(join(TOOLS, 'ministack/bin/python'), [packagePath('test/cdk/emulator.py')], {
    cwd: folder,
    stdio: process.env.WORMHOLE_EMULATOR_LOG ? 'inherit' : 'ignore',
    env: {
      ...env,
      PATH: `${join(TOOLS, 'node24/bin')}:${process.env.PATH}`,
      BIND_HOST: '127.0.0.1',
      GATEWAY_PORT: String(port),
      SFTP_ENABLED: '0',
      // It removes containers of its own on a Docker daemon, so it must find none.
      DOCKER_HOST: `unix://${folder}/none.sock`,
    },
  });
  await waitUntil('the emulator answers', async () => (await fetch(`${endpoint}/_ministack/health`)).ok);
  const run = (program, flags, cwd = packagePath('.')) =>
    promisify(execFile)(program, flags, { cwd, env, maxBuffer: 1e8 });
  return {
    endpoint,
    env,
    run,
    cdk: (flags, cwd) =>
      run(
        packagePath('node_modules/.bin/cdk'),
        [...flags, '--no-notices', '--no-lookups', '--output', join(folder, 'cdk.out')],
        cwd,
      ),
    stop: () => stopProcess(child),
  };
}

const [Username, Password] = ['ada', 'Correct-horse-1'];

export async function callCognito(endpoint, operation, request) {
  const headers = {
    'x-amz-target': `AWSCognitoIdentityProviderService.${operation}`,
    'content-type': 'application/x-amz-json-1.1',
  };
  const reply = await fetch(endpoint, { method: 'POST', headers, body: JSON.stringify(request) });
  if (!reply.ok) throw new Error(`${operation}: ${await reply.text()}`);
  return reply.json();
}

/** As the guide says. */
export async function addAdmin(endpoint, { UserPoolId }) {
  for (const [operation, request] of [
    ['AdminCreateUser', { MessageAction: 'SUPPRESS' }],
    ['AdminSetUserPassword', { Password, Permanent: true }],
    ['AdminAddUserToGroup', { GroupName: ADMIN_GROUP }],
  ])
    await callCognito(endpoint, operation, { UserPoolId, Username, ...request });
}

/** Signs the admin in on the emulator's page. Gives the command line's variables. */
export async function signIn(endpoint, { ApiUrl }) {
  const verifier = 'v'.repeat(43);
  const url = `${endpoint}/_aws/execute-api/${/\/\/([^.]+)/.exec(ApiUrl)[1]}/$default`;
  const { clientId, scope } = await (await fetch(`${url}${PUBLIC_PATHS.signIn}`)).json();
  const post = (path, form) =>
    fetch(endpoint + path, {
      method: 'POST',
      redirect: 'manual',
      body: new URLSearchParams({ client_id: clientId, redirect_uri: LOGIN_CALLBACK, ...form }),
    });
  const challenge = {
    code_challenge: createHash('sha256').update(verifier).digest('base64url'),
    code_challenge_method: 'S256',
  };
  const page = await post('/login', {
    username: Username,
    password: Password,
    response_type: 'code',
    scope,
    ...challenge,
  });
  const code = new URL(page.headers.get('location')).searchParams.get('code');
  const tokens = await (
    await post('/oauth2/token', { grant_type: 'authorization_code', code, code_verifier: verifier })
  ).json();
  return { WORMHOLE_URL: url, WORMHOLE_TOKEN: tokens.access_token };
}
