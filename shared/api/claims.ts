import type { Caller } from '../control/access.ts';
import { ADMIN_GROUP, API_SCOPE } from './sign-in.ts';

/** Reads the claims of a Cognito access token, whose signature API Gateway has already checked. */
export function callerOfClaims(claims: Readonly<Record<string, unknown>> = {}): Caller | undefined {
  const { token_use: use, scope, username, client_id: clientId } = claims;
  if (use !== 'access' || !String(scope).split(' ').includes(API_SCOPE.full)) return undefined;
  if (typeof username === 'string')
    return {
      name: username,
      role: groupsIn(claims['cognito:groups']).includes(ADMIN_GROUP) ? 'admin' : 'user',
    };
  return typeof clientId === 'string' ? { name: clientId, role: 'app' } : undefined;
}

/** API Gateway writes a list as "[first second]". A group's name has no spaces. */
function groupsIn(claim: unknown): unknown[] {
  if (Array.isArray(claim)) return claim;
  return typeof claim === 'string' ? claim.replace(/^\[|\]$/g, '').split(' ') : [];
}
