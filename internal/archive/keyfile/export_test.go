package keyfile

// LoadRemote lets tests shorten the timeout of each call.
var LoadRemote = loadRemote
