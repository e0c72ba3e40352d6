// A small project in three steps. Start Stata in this folder and type:
//     statamcp do main.do
version 14
clear all
set more off

capture mkdir data/derived
capture mkdir output

do code/clean.do
do code/analyse.do
do code/table.do
