import { vi } from 'vitest';

// A worker runs many files. Each gets its own copy of the project's modules, with their caches and pools.
vi.resetModules();
