import { useEffect, useState } from 'react';
import type { EntryView } from '../../api/types.ts';
import { type Draft, draftOf } from './draft.ts';

interface Work {
  readonly draft: Draft;
  readonly pasted: string;
  /** Of the Flow that the editing began with. */
  readonly version?: number;
}

/** By project and Flow. In memory alone, because a sample holds row values. */
const unsaved = new Map<string, Work>();

addEventListener('beforeunload', (event) => unsaved.size > 0 && event.preventDefault());

export interface OpenWork extends Work {
  readonly isRestored: boolean;
  edit(change: (draft: Draft) => Partial<Draft>): void;
  paste(text: string): void;
  forget(): void;
}

/** The editor's state, which outlives a visit to another page until it is saved or discarded. */
export function useWork(project: string, saved: EntryView<'flow'> | undefined, sample?: string): OpenWork {
  const key = `${project}/${saved?.name ?? ''}`;
  const [{ fresh, restored }] = useState(() => ({
    fresh: { draft: draftOf(saved), pasted: '', version: saved?.version },
    restored: unsaved.get(key),
  }));
  const [work, setWork] = useState<Work>({
    ...(restored ?? fresh),
    pasted: sample ?? restored?.pasted ?? '',
  });
  useEffect(() => {
    if (work.draft !== fresh.draft) unsaved.set(key, work);
  }, [key, work, fresh]);
  return {
    ...work,
    isRestored: restored !== undefined,
    edit: (change) => setWork((own) => ({ ...own, draft: { ...own.draft, ...change(own.draft) } })),
    paste: (pasted) => setWork((own) => ({ ...own, pasted })),
    forget: () => unsaved.delete(key),
  };
}
