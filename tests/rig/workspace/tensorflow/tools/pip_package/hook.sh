echo hooked
