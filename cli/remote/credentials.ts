import { homedir } from 'node:os';
import { join } from 'node:path';
import { PUBLIC_PATHS, type SignIn } from '../../shared/api/sign-in.ts';
import { contentId } from '../../shared/storage/stored-format.ts';
import { UsageError } from '../errors.ts';
import { readPrivateFile, writePrivateFile } from '../private-file.ts';
import { request } from './http.ts';
import { safeUrl } from './target.ts';

export type Cognito = Extract<SignIn, { kind: 'cognito' }>;

interface Login {
  readonly accessToken: string;
  readonly refreshToken?: string;
  readonly expiresMs: number;
}

const EXPIRY_MARGIN_MS = 60_000;

/** WORMHOLE_TOKEN, the local runtime's token, an app's credentials, or what `wormhole login` kept. */
export async function tokenFor({ url, token }: { url: string; token?: string }): Promise<string> {
  const { WORMHOLE_TOKEN: given, WORMHOLE_CLIENT_ID: id, WORMHOLE_CLIENT_SECRET: secret } = process.env;
  const ready = given?.trim() || token;
  if (ready && !/^[!-~]+$/.test(ready))
    throw new UsageError('WORMHOLE_TOKEN has to be the token alone, on one line.');
  if (ready) return ready;
  if (id && secret) {
    const cognito = await cognitoOf(url);
    const grant = { grant_type: 'client_credentials', scope: cognito.scope };
    return (await exchange(cognito, grant, { Authorization: `Basic ${btoa(`${id}:${secret}`)}` }))
      .accessToken;
  }
  const login = await readPrivateFile<Login>(loginPath(url));
  if (login && login.expiresMs - EXPIRY_MARGIN_MS > Date.now()) return login.accessToken;
  if (!login?.refreshToken) {
    throw new UsageError(
      `You are not signed in to ${url}. Run "wormhole login", or set WORMHOLE_TOKEN, or WORMHOLE_CLIENT_ID and WORMHOLE_CLIENT_SECRET.`,
    );
  }
  const grant = { grant_type: 'refresh_token', refresh_token: login.refreshToken };
  return signIn(url, await cognitoOf(url), grant);
}

export async function cognitoOf(url: string): Promise<Cognito> {
  const settings = (await request(url + PUBLIC_PATHS.signIn)).body as SignIn | undefined;
  if (settings?.kind === 'cognito') return settings;
  throw new UsageError(
    settings?.kind === 'token'
      ? 'The local runtime has no sign-in. Set WORMHOLE_TOKEN to the token that it printed.'
      : `${url} is not a Wormhole API. Give the ApiUrl that the deployment printed.`,
  );
}

/** Exchanges a person's grant for tokens, and keeps them. Gives the access token. */
export async function signIn(url: string, cognito: Cognito, grant: Record<string, string>): Promise<string> {
  const login = await exchange(cognito, { ...grant, client_id: cognito.clientId });
  await writePrivateFile(loginPath(url), {
    ...login,
    refreshToken: login.refreshToken ?? grant.refresh_token,
  });
  return login.accessToken;
}

async function exchange(cognito: Cognito, grant: Record<string, string>, headers = {}): Promise<Login> {
  const init = { method: 'POST', headers, body: new URLSearchParams(grant) };
  const { status, body } = await request(safeUrl(`${cognito.url}/oauth2/token`), init);
  if (typeof body?.access_token !== 'string') {
    const advice =
      grant.grant_type === 'client_credentials' ? "Check the app's id and secret." : 'Run "wormhole login".';
    throw new UsageError(`Cognito refused the sign-in (${body?.error ?? status}). ${advice}`);
  }
  return {
    accessToken: body.access_token,
    refreshToken: body.refresh_token as string | undefined,
    expiresMs: Date.now() + Number(body.expires_in) * 1000,
  };
}

function loginPath(url: string): string {
  const folder = process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
  return join(folder, 'wormhole', `login-${contentId(url)}.json`);
}
