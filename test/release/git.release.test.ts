import { gitUrlIn } from './install.ts';
import { installedPackage } from './suite.ts';

installedPackage(gitUrlIn);
