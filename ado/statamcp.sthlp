{smcl}
{* *! version 0.1.0  02jan2027}{...}
{vieweralsosee "[R] do" "help do"}{...}
{vieweralsosee "[R] log" "help log"}{...}
{viewerjumpto "Syntax" "statamcp##syntax"}{...}
{viewerjumpto "Description" "statamcp##description"}{...}
{viewerjumpto "Options" "statamcp##options"}{...}
{viewerjumpto "Remarks" "statamcp##remarks"}{...}
{viewerjumpto "Examples" "statamcp##examples"}{...}
{viewerjumpto "Stored results" "statamcp##results"}{...}
{title:Title}

{phang}
{bf:statamcp} {hline 2} Run do-files from a stored copy, and keep a record of every run


{marker syntax}{...}
{title:Syntax}

{pstd}
Run a do-file

{p 8 17 2}
{cmd:statamcp do} {it:filename} [{it:arguments}] [{cmd:, nostop}]

{p 8 17 2}
{cmd:statamcp run} {it:filename} [{it:arguments}] [{cmd:, nostop}]

{pstd}
Show the project and its last runs

{p 8 17 2}
{cmd:statamcp}

{pstd}
Work with the record

{p 8 17 2}
{cmd:statamcp} {it:subcommand} ... [{cmd:,} {it:options}]

{synoptset 24}{...}
{synopthdr:subcommand}
{synoptline}
{synopt:{cmd:history}}list runs{p_end}
{synopt:{cmd:show} {it:run}}show one run{p_end}
{synopt:{cmd:diff} {it:run} [{it:run}]}compare the code of two runs{p_end}
{synopt:{cmd:report}}write the record as a web page{p_end}
{synopt:{cmd:verify}}check that the record is unaltered{p_end}
{synopt:{cmd:seal}}fix the record's present state in a small file{p_end}
{synopt:{cmd:archive}}bundle the record{p_end}
{synopt:{cmd:why} {it:filename}}show the run that made a file{p_end}
{synopt:{cmd:status}}list outputs that are out of date{p_end}
{synopt:{cmd:restore} {it:run}}get a run's code back{p_end}
{synopt:{cmd:replay} {it:run}}run it again and compare{p_end}
{synopt:{cmd:export} {it:run}}write a replication package{p_end}
{synopt:{cmd:check} {it:filenames}}show what the guard finds; run nothing{p_end}
{synopt:{cmd:allow} {it:filename}}approve what the guard blocks for agents{p_end}
{synopt:{cmd:data-info} {it:filename}}summarize a data file without loading it{p_end}
{synopt:{cmd:read-log} {it:filename}}read a log{p_end}
{synopt:{cmd:doc} {it:topic}}print a help file as text{p_end}
{synopt:{cmd:init} [{it:folder}]}mark a project's root{p_end}
{synopt:{cmd:connect} {it:client}}let an AI agent use this project{p_end}
{synopt:{cmd:doctor}}check the installation{p_end}
{synopt:{cmd:selftest}}test statamcp on this Stata{p_end}
{synopt:{cmd:version}}show the version{p_end}
{synoptline}
{p2colreset}{...}
{p 4 6 2}
{it:run} is a run's id, any part of one that is unique, or {cmd:last}.{p_end}


{marker description}{...}
{title:Description}

{pstd}
{cmd:statamcp do} runs a do-file as {helpb do} does. Before that, it stores the
exact bytes of the file and of the project's other code, and afterward it
records how the run ended. {cmd:statamcp run} does the same without output, as
{helpb run} does.

{pstd}
AI agents run do-files through the same record, over the Model Context
Protocol (MCP). The record is kept in the folder {cmd:.statamcp} at the root of
the project.

{pstd}
A plain {cmd:do} is not recorded, nor is the Do-file Editor's Do button.


{marker options}{...}
{title:Options}

{phang}
{opt nostop} lets the do-file continue after errors. Stata then hides them, so
the run is marked "errors not checked".

{phang}
{opt root(folder)} uses the project at {it:folder}.

{phang}
{opt json} prints the result as JSON.


{marker remarks}{...}
{title:Remarks}

{pstd}
The project's root is the nearest folder above the do-file that holds
{cmd:.statamcp}, or else {cmd:.git}. Without either, it is the working
directory if the do-file lies under it, or else the do-file's own folder.


{marker examples}{...}
{title:Examples}

{phang2}{cmd:. statamcp do main}{p_end}
{phang2}{cmd:. statamcp show last}{p_end}


{marker results}{...}
{title:Stored results}

{pstd}
{cmd:statamcp do} and {cmd:statamcp run} leave the results that the do-file left.
{p_end}
