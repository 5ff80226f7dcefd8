extern "C" const char* TF_Version() { return "2.22.1"; }
