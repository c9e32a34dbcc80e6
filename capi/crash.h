// A line that starts with this byte is a message to the reader of standard error, not output.
enum { TFR_MARK = 1 };

// Makes a fatal signal from C code write the mark and the signal's number, then wait
// for the reader to end the process.
void tfr_catch_crashes(void);
