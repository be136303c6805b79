"""The errors of a store and of a file. Bad values raise ValueError, and unknown triggers KeyError."""


class StoreError(Exception):
    """A store could not be opened, read or written.

    Among the causes are a full disk, a read-only file, and another process that holds the store for too long. The
    message names the store and the cause.

    See Also
    --------
    DamagedStoreError : The subclass for a file that cannot be trusted.
    NewerStoreError : The subclass for a file from a later release.
    """


class DamagedStoreError(StoreError):
    """A store's file is cut short, has changed on the disk, or is no store.

    It is also raised after a crash, if the store's log is damaged, is missing, or belongs to another file. The files
    are left as they were found.

    See Also
    --------
    Memory.restore : Put a backup in the store's place, or save what is sound of it.
    """


class NewerStoreError(StoreError):
    """A store has a format that only a later release can read.

    The file is left as it was found. Upgrade recallnet to open it.
    """


class UnreadableError(ValueError):
    """A picture, a sound or a text cannot be decoded.

    It is a `ValueError`, as for any other value that a memory cannot use.
    """


class ForgottenError(KeyError):
    """A stored file's bytes were asked for after its item was forgotten."""


class UnreachableError(OSError):
    """A file that was learned in place is not to be had: it is gone, it has changed, or its drive is unplugged.

    The message names each path that was tried, and what was found there.

    See Also
    --------
    Memory.rescan : Find files that have been moved.
    """
