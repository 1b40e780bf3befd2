import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { LOGIN_CALLBACK } from '../../../shared/api/sign-in.ts';
import { UsageError } from '../../errors.ts';
import { print } from '../../output/print.ts';
import { cognitoOf, signIn } from '../../remote/credentials.ts';
import { findTarget, type TargetOptions } from '../../remote/target.ts';

/** OAuth's authorization code with PKCE, so that the password goes only to Cognito's own page. */
export async function login(options: TargetOptions): Promise<void> {
  const { url } = await findTarget(options);
  const cognito = await cognitoOf(url);
  const [verifier, state] = [randomBytes(32).toString('base64url'), randomBytes(16).toString('hex')];
  const query = new URLSearchParams({
    response_type: 'code',
    client_id: cognito.clientId,
    redirect_uri: LOGIN_CALLBACK,
    scope: cognito.scope,
    state,
    code_challenge_method: 'S256',
    code_challenge: createHash('sha256').update(verifier).digest('base64url'),
  });
  const server = await listen();
  try {
    console.error(`Open this page in a browser on this machine:\n${cognito.url}/oauth2/authorize?${query}`);
    const code = await codeFrom(server, state);
    await signIn(url, cognito, {
      grant_type: 'authorization_code',
      code,
      code_verifier: verifier,
      redirect_uri: LOGIN_CALLBACK,
    });
  } finally {
    server.close();
    server.closeAllConnections();
  }
  print(options, { url }, () => `Signed in to ${url}.`);
}

async function listen(): Promise<Server> {
  const { port } = new URL(LOGIN_CALLBACK);
  const server = createServer().listen(Number(port), '127.0.0.1');
  await once(server, 'listening').catch(() => {
    throw new UsageError(`Port ${port} is in use, and Cognito answers only there. Stop what is using it.`);
  });
  return server;
}

function codeFrom(server: Server, state: string): Promise<string> {
  return new Promise((resolve, reject) => {
    server.on('request', (request, response) => {
      const answer = new URLSearchParams(request.url?.split('?')[1]);
      if (answer.get('state') !== state) return void response.writeHead(404).end();
      const code = answer.get('code');
      response
        .writeHead(200, { 'Content-Type': 'text/plain' })
        .end('You can go back to the terminal.', () =>
          code
            ? resolve(code)
            : reject(new UsageError(`Cognito refused the sign-in (${answer.get('error')}). Try again.`)),
        );
    });
  });
}
