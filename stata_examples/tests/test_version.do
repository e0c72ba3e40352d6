// The do-file runs under the caller's version, not the ado's.
same do files/versions
same do files/version13
version 12: same do files/versions
