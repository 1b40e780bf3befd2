import type * as z from 'zod';
import type { AnyFlow } from '../spec/flow.ts';
import { type Instance, instanceSchema } from '../spec/instance.ts';
import type { Job } from '../spec/job.ts';
import { type Member, memberSchema, type Project, projectSchema } from '../spec/project.ts';
import type { Source } from '../spec/source.ts';
import { type Udf, udfSchema } from '../spec/udf.ts';
import { anyFlowSchema, jobSchema } from './manifest/schema.ts';
import { sourceSchema } from './manifest/source-schema.ts';

/** The kinds of object that the API keeps. */
export interface Values {
  instance: Instance;
  udf: Udf;
  project: Project;
  member: Member;
  source: Source;
  flow: AnyFlow;
  job: Job;
}

export type Kind = keyof Values;

/** Stands for the project of an instance, a UDF or a project, which belong to the whole environment. */
export const SHARED = '';

interface KindOf<Value> {
  readonly noun: string;
  readonly schema: z.ZodType<Value>;
  nameOf(value: Value): string;
}

const ownName = ({ name }: { readonly name: string }): string => name;

export const KINDS: { readonly [Own in Kind]: KindOf<Values[Own]> } = {
  instance: { noun: 'instance', schema: instanceSchema, nameOf: ({ system, name }) => `${system}.${name}` },
  udf: { noun: 'UDF', schema: udfSchema, nameOf: ownName },
  project: { noun: 'project', schema: projectSchema, nameOf: ownName },
  member: { noun: 'member', schema: memberSchema, nameOf: ownName },
  source: { noun: 'source', schema: sourceSchema, nameOf: ({ namespace }) => namespace },
  flow: { noun: 'Flow', schema: anyFlowSchema, nameOf: ownName },
  job: { noun: 'Job', schema: jobSchema, nameOf: ownName },
};

/** The lists of a manifest. */
export const SECTIONS = {
  instances: 'instance',
  udfs: 'udf',
  sources: 'source',
  flows: 'flow',
  jobs: 'job',
} as const;

export type Section = keyof typeof SECTIONS;

/** Names match ignoring case, and a namespace of four parts is the same as one that ends in `.*.*.*`. */
export function keyOf(name: string): string {
  return name.toLowerCase().replace(/^((?:[^.]+\.){3}[^.]+)(\.\*?){3}$/, '$1');
}
