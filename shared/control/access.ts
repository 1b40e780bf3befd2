import type { Project } from '../spec/project.ts';
import { type Configuration, notFound } from './configuration.ts';
import { SHARED } from './kinds.ts';
import { Refusal } from './refusal.ts';

/** Whoever a token was issued to. */
export interface Caller {
  readonly name: string;
  readonly role: 'admin' | 'user' | 'app';
}

/** A `viewer` is a member or an admin. Whatever shows rows, or changes a project's work, needs a `member`. */
export type ProjectAccess = 'viewer' | 'member';

export function isMember(configuration: Configuration, project: string, { name, role }: Caller): boolean {
  // The role has to agree too, or a person could be named after an app's client id.
  return configuration.find('member', project, name)?.value.role === (role === 'app' ? 'app' : 'user');
}

export function visibleProjects(configuration: Configuration, caller: Caller): Project[] {
  return configuration
    .values('project', SHARED)
    .filter(({ name }) => caller.role === 'admin' || isMember(configuration, name, caller));
}

export function requireAdmin({ role }: Caller, action = 'do this'): void {
  if (role !== 'admin') throw new Refusal('FORBIDDEN', `Only an admin may ${action}. Ask one.`);
}

/** To an outsider, a project looks the same as one that does not exist. */
export function requireProject(
  configuration: Configuration,
  name: string,
  caller: Caller,
  access: ProjectAccess,
): Project {
  const project = configuration.find('project', SHARED, name)?.value;
  if (project && isMember(configuration, project.name, caller)) return project;
  if (!project || caller.role !== 'admin') throw notFound('project', name);
  if (access === 'viewer') return project;
  throw new Refusal(
    'FORBIDDEN',
    `An admin only views a project. To work in "${project.name}", add "${caller.name}" to its members.`,
  );
}
