/** What the user pool, the API and its clients have to agree on. */

export const ADMIN_GROUP = 'admin';

/** Every access token must carry it. Cognito writes a scope as `resource server/name`. */
export const API_SCOPE = { server: 'wormhole', name: 'api', full: 'wormhole/api' } as const;

/**
 * Where `wormhole login` waits for the browser. Cognito allows plain HTTP only for "localhost".
 * The port is below 32768, where the system hands out none to other connections.
 */
export const LOGIN_CALLBACK = 'http://localhost:24330/callback';

/** The routes that need no token. */
export const PUBLIC_PATHS = { signIn: '/api/sign-in', openApi: '/api/openapi.json' } as const;

/** What the sign-in route tells a client. */
export type SignIn =
  | { readonly kind: 'token' }
  | { readonly kind: 'cognito'; readonly url: string; readonly clientId: string; readonly scope: string };
