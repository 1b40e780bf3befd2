import type * as z from 'zod';
import type { Caller, ProjectAccess } from '../control/access.ts';
import type { Configuration } from '../control/configuration.ts';
import type { ControlPlane } from '../control/control-plane.ts';
import type { Project } from '../spec/project.ts';

export type Access = 'signedIn' | 'admin' | ProjectAccess;

export interface RouteRequest<Query = unknown, Body = unknown> {
  readonly caller: Caller;
  readonly control: ControlPlane;
  /** As it was when the request came. */
  readonly configuration: Configuration;
  readonly query: Query;
  readonly body: Body;
  /** The `If-Match` header. */
  readonly ifMatch: string | undefined;
  /** For a route under `/projects/:project`, the project, to which the caller has the route's access. */
  readonly project: Project;
  /** A part of the path. */
  parameter(name: string): string;
}

/** A route is data, so that the server, the OpenAPI document and the tests of access all read the one list. */
export interface Route<Query = unknown, Body = unknown> {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Under `/api`, with `:name` for a parameter. */
  readonly path: string;
  readonly summary: string;
  readonly access: Access;
  readonly query?: z.ZodType<Query>;
  readonly body?: z.ZodType<Body>;
  readonly ifMatch?: 'required' | 'optional';
  readonly status?: 201 | 202;
  readonly response: z.ZodType;
  handle(request: RouteRequest<Query, Body>): object | Promise<object>;
}

/** Only gives `handle` the types of the schemas beside it. */
export function route<Query, Body>(definition: Route<Query, Body>): Route {
  return definition;
}
